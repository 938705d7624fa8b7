package removal

import (
	"context"
	"slices"

	"github.com/pkg/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tenon-dev/tenon/internal/core/cluster"
	"github.com/tenon-dev/tenon/internal/core/object"
)

// Delete ends an object's hold and deletes it, unless that has begun. With await,
// a composite or claim goes only after its resources. That is never left to
// foreground propagation, which deletes them all at once.
func Delete(ctx context.Context, store cluster.Store, stored *cluster.Object, await bool) (wrote bool, err error) {
	draft := cluster.Edit(store, stored)
	ref := object.RefTo(draft.Object)
	// The caller has found that nothing protects the object any more.
	if !stored.Deleting {
		unset(draft, "labels", object.LabelHeldFor, object.LabelHeldIn, object.LabelProtected)
		unset(draft, "annotations", object.AnnotationProtectedBy)
	}
	if await {
		draft.Set("true", "metadata", "annotations", object.AnnotationAwaited)
	}
	if wrote, err = draft.Save(ctx); err == nil && !stored.Deleting {
		err = store.Delete(ctx, draft.Stored, metav1.DeletePropagationBackground)
		wrote = wrote || err == nil
	}
	return wrote, errors.Wrapf(cluster.StaleIfGone(err), "cannot delete %s", ref)
}

// Release cuts, in one write, every tie by which a composite could take an
// object back or have it deleted. With hold, the garbage collector is kept off the object until EndHold.
func Release(ctx context.Context, c cluster.Cluster, f *Found, hold bool) error {
	draft := cluster.Edit(f.Store, f.Stored)
	terminating := false
	if f.Ref.Namespace != "" && object.Label(draft.Object, object.LabelHeldIn) != "" {
		var err error
		if terminating, err = Terminating(ctx, c, f.Ref.Namespace, true); err != nil {
			return err
		}
	}
	owners := slices.DeleteFunc(slices.Clone(object.Slice(draft.Object, "metadata", "ownerReferences")),
		func(item any) bool {
			owner, _ := item.(map[string]any)
			return object.String(owner, "uid") == string(f.Stored.Controller)
		})
	draft.Set(owners, "metadata", "ownerReferences")
	unset(draft, "labels", object.LabelComposite, object.LabelClaimName, object.LabelClaimNamespace, object.LabelProtected)
	if !f.Store.Kind().Composes {
		unset(draft, "labels", object.LabelBucket)
	}
	unset(draft, "annotations", object.AnnotationResourceName, object.AnnotationIgnoredFields, object.AnnotationLineage,
		object.AnnotationAdopt, object.AnnotationDeletionPolicy, object.AnnotationFormerName, object.AnnotationAwaited,
		object.AnnotationEditCause, object.AnnotationImported)
	// A cached object does not show its digest, and a Draft drops an edit that
	// seems to change nothing.
	draft.Set(f.Stored.Applied, "metadata", "annotations", object.AnnotationApplied)
	unset(draft, "annotations", object.AnnotationApplied)
	if !terminating {
		unset(draft, "labels", object.LabelHeldFor, object.LabelHeldIn)
	}
	if terminating || hold {
		// The hold passes to the object itself, or its namespace or the collector would take it.
		draft.Set(string(f.Stored.UID), "metadata", "labels", object.LabelHeldFor)
	}
	_, err := draft.Save(ctx)
	return errors.Wrapf(cluster.Explain(cluster.StaleIfGone(err), f.Ref), "cannot release %s", f.Ref)
}

// AwaitsEndOfHold reports whether the object was released with a hold that EndHold would end.
func (f *Found) AwaitsEndOfHold() bool {
	obj := f.Stored.Decode().Object
	return object.Label(obj, object.LabelHeldFor) == string(f.Stored.UID) && object.Label(obj, object.LabelHeldIn) == ""
}

// EndHold ends the hold with which an object was released, unless its namespace would then take it.
func EndHold(ctx context.Context, c cluster.Cluster, ref object.Ref) error {
	f, err := Find(ctx, c, ref, true)
	if f == nil {
		return err
	}
	draft := cluster.Edit(f.Store, f.Stored)
	if f.AwaitsEndOfHold() {
		unset(draft, "labels", object.LabelHeldFor)
	}
	_, err = draft.Save(ctx)
	return errors.Wrapf(cluster.StaleIfGone(err), "cannot release %s", ref)
}

// Terminating reports whether a namespace is being deleted: with confirm, on the
// server's word.
func Terminating(ctx context.Context, c cluster.Cluster, namespace string, confirm bool) (bool, error) {
	ref := object.Ref{APIVersion: "v1", Kind: "Namespace", Name: namespace}
	stored, store, err := c.Get(cluster.Named(ref.GVK(), ref.Key()), ref.Key())
	if err == nil && confirm {
		stored, err = store.Fetch(ctx, ref.Key())
	}
	return stored != nil && stored.Deleting, errors.Wrapf(err, "cannot read %s", ref)
}

func unset(draft *cluster.Draft, group string, keys ...string) {
	for _, key := range keys {
		draft.Set(nil, "metadata", group, key)
	}
}
