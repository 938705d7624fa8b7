package removal

import (
	"context"
	"slices"

	"github.com/pkg/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tenon-dev/tenon/internal/engine"
	"github.com/tenon-dev/tenon/internal/lifecycle"
	"github.com/tenon-dev/tenon/internal/live"
	"github.com/tenon-dev/tenon/internal/resource"
)

// Delete ends an object's hold and deletes it, unless that has begun. With await,
// a composite or claim goes only after its resources. That is never left to
// foreground propagation, which deletes them all at once.
func Delete(ctx context.Context, store *live.Store, stored *live.Object, await bool) (wrote bool, err error) {
	draft := store.Edit(stored)
	ref := resource.RefTo(draft.Object)
	if !stored.Deleting && lifecycle.Held(draft.Object) {
		unset(draft, "labels", resource.LabelHeldFor, resource.LabelHeldIn)
	}
	if await {
		draft.Set("true", "metadata", "annotations", resource.AnnotationAwaited)
	}
	if wrote, err = draft.Save(ctx); err == nil && !stored.Deleting {
		err = store.Delete(ctx, draft.Stored, metav1.DeletePropagationBackground)
		wrote = wrote || err == nil
	}
	return wrote, errors.Wrapf(engine.StaleIfGone(err), "cannot delete %s", ref)
}

// Release cuts, in one write, every tie by which a composite could take an
// object back or have it deleted.
func Release(ctx context.Context, reads *engine.Reads, f *Found) error {
	draft := f.Store.Edit(f.Stored)
	doomed := false
	if f.Ref.Namespace != "" && resource.Label(draft.Object, resource.LabelHeldIn) != "" {
		var err error
		if doomed, err = Terminating(ctx, reads, f.Ref.Namespace, true); err != nil {
			return err
		}
	}
	owners := slices.DeleteFunc(slices.Clone(resource.Slice(draft.Object, "metadata", "ownerReferences")), func(item any) bool {
		owner, _ := item.(map[string]any)
		return resource.String(owner, "uid") == string(f.Stored.Controller)
	})
	draft.Set(owners, "metadata", "ownerReferences")
	unset(draft, "labels", resource.LabelComposite, resource.LabelClaimName, resource.LabelClaimNamespace)
	if !f.Store.Kind().Composes {
		unset(draft, "labels", resource.LabelBucket)
	}
	unset(draft, "annotations", resource.AnnotationResourceName, resource.AnnotationIgnoredFields, resource.AnnotationLineage,
		resource.AnnotationAdopt, resource.AnnotationDeletionPolicy, resource.AnnotationFormerName, resource.AnnotationAwaited)
	// A cached object does not show its digest, and a Draft drops an edit that
	// seems to change nothing.
	draft.Set(f.Stored.Applied, "metadata", "annotations", resource.AnnotationApplied)
	unset(draft, "annotations", resource.AnnotationApplied)
	if doomed {
		// The hold passes to the object itself, or its namespace would take it.
		draft.Set(string(f.Stored.UID), "metadata", "labels", resource.LabelHeldFor)
	} else {
		unset(draft, "labels", resource.LabelHeldFor, resource.LabelHeldIn)
	}
	_, err := draft.Save(ctx)
	return errors.Wrapf(live.Explain(engine.StaleIfGone(err), f.Ref), "cannot release %s", f.Ref)
}

// Terminating reports whether a namespace is being deleted: with confirm, on the
// server's word.
func Terminating(ctx context.Context, reads *engine.Reads, namespace string, confirm bool) (bool, error) {
	ref := resource.Ref{APIVersion: "v1", Kind: "Namespace", Name: namespace}
	stored, store, err := reads.Get(live.Named(ref.GVK(), ref.Key()), ref.Key())
	if err == nil && confirm {
		stored, err = store.Fetch(ctx, ref.Key())
	}
	return stored != nil && stored.Deleting, errors.Wrapf(err, "cannot read %s", ref)
}

func unset(draft *live.Draft, group string, keys ...string) {
	for _, key := range keys {
		draft.Set(nil, "metadata", group, key)
	}
}
