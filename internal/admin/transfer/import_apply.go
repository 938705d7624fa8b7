package transfer

import (
	"context"
	"slices"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	"github.com/pkg/errors"
	"k8s.io/client-go/rest"

	"github.com/tenon-dev/tenon/internal/core/fieldset"
	"github.com/tenon-dev/tenon/internal/core/object"
)

// Apply makes an import that has no obstacle, and waits until the composite controls each object. After an error, plan
// it again.
func (im *Import) Apply(ctx context.Context) error {
	var err error
	switch {
	case im.Done:
	case im.exists:
		err = im.addToClaim(ctx)
	default:
		err = im.createClaim(ctx)
	}
	for _, f := range im.found {
		if err == nil {
			_, err = im.await(ctx, f.ref(), func(obj Object) string {
				return unless(controllerOf(obj) != "", "the composite has not taken it. tenon trace shows why")
			})
		}
	}
	return err
}

// addToClaim marks the objects first, because a running composite strikes any other object from its record.
func (im *Import) addToClaim(ctx context.Context) error {
	if err := im.markAll(ctx); err != nil {
		return err
	}
	return im.recordAll(ctx)
}

// createClaim records the objects first, so that the next run can find whatever this one leaves.
func (im *Import) createClaim(ctx context.Context) error {
	if err := im.undo(ctx); err != nil {
		return err
	}
	// The claim's first apply removes this annotation.
	paused := object.WithAnnotation(im.composite, meta.AnnotationKeyReconciliationPaused, "true")
	if err := im.createFor(ctx, paused, object.ManagerClaim); err != nil {
		return err
	}
	if err := im.recordAll(ctx); err != nil {
		return err
	}
	if err := im.markAll(ctx); err != nil {
		return err
	}
	_, err := im.save(ctx, im.claim, claimManager)
	return err
}

func (im *Import) recordAll(ctx context.Context) error {
	return im.edit(ctx, im.xr, func(xr Object) (Object, error) { return im.record(xr), nil })
}

func (im *Import) markAll(ctx context.Context) error {
	for _, f := range im.found {
		if err := im.mark(ctx, f); err != nil {
			return err
		}
	}
	return nil
}

func (im *Import) mark(ctx context.Context, f foundSource) error {
	if f.External {
		// The composite's first apply ends the observing.
		composed := object.ManagerComposed(im.xr.Name, im.xr.GVK().GroupKind())
		return im.createFor(ctx, patched(f.observer, im.marks(f)), composed)
	}
	return im.edit(ctx, f.ref(), func(now Object) (Object, error) {
		values := func(obj Object) Object { return object.Without(obj, "metadata", "status") }
		if uidOf(now) != uidOf(f.current) || controllerOf(now) != "" || !fieldset.Equal(values(now), values(f.current)) {
			return nil, errors.Errorf("%s has changed since the preview", f.ref())
		}
		return im.marks(f), nil
	})
}

// findUnfinished reads what an interrupted run has left for a claim that does not exist.
func (im *Import) findUnfinished(ctx context.Context) error {
	xr, err := im.get(ctx, im.xr)
	if xr == nil {
		return err
	}
	// The engine gives a composite its finalizer before it composes anything.
	if claimOf(xr).ID() != object.RefTo(im.claim).ID() || !meta.IsPaused(wrap(xr)) || len(wrap(xr).GetFinalizers()) > 0 {
		return errors.Errorf("%s already exists: name another composite in the claim's spec.resourceRef", im.xr)
	}
	im.unfinished = xr
	for name, ref := range recordedRefs(xr) {
		obj, err := im.get(ctx, ref)
		if err != nil {
			return err
		}
		if im.isMarked(obj, name) && controllerOf(obj) == "" {
			im.leftovers = append(im.leftovers, obj)
		}
	}
	return nil
}

func (im *Import) isLeftover(obj Object) bool {
	return slices.ContainsFunc(im.leftovers, func(left Object) bool { return uidOf(left) == uidOf(obj) })
}

// undo takes back the writes of an interrupted run.
func (im *Import) undo(ctx context.Context) error {
	for _, obj := range im.leftovers {
		if err := im.undoMarks(ctx, obj); err != nil {
			return err
		}
	}
	if im.unfinished == nil {
		return nil
	}
	return im.remove(ctx, im.unfinished)
}

func (im *Import) undoMarks(ctx context.Context, obj Object) error {
	if object.Annotation(obj, object.AnnotationImported) == importedExternal {
		if !fieldset.Equal(object.Value(obj, "spec", fieldPolicies), []any{"Observe"}) {
			return errors.Errorf("%s no longer only observes, so it is not deleted: set its spec.%s to [Observe]",
				object.RefTo(obj), fieldPolicies)
		}
		return im.remove(ctx, obj)
	}
	return im.edit(ctx, object.RefTo(obj), func(Object) (Object, error) {
		return Object{"metadata": Object{
			"labels":      Object{object.LabelComposite: nil, object.LabelClaimNamespace: nil, object.LabelClaimName: nil},
			"annotations": Object{object.AnnotationResourceName: nil, object.AnnotationImported: nil},
		}}, nil
	})
}

// AbortImport takes back an import that was interrupted before it created its claim. It reports whether there was one.
func AbortImport(ctx context.Context, cfg *rest.Config, claim Object, o Options) (bool, error) {
	im, err := openImport(ctx, cfg, claim, o)
	if err != nil {
		return false, err
	}
	if im.exists {
		return false, errors.Errorf("%s exists, so there is no import to abort. To let go of a resource, "+
			"annotate it with %s=Orphan before you delete the claim", object.RefTo(claim), object.AnnotationDeletionPolicy)
	}
	return im.unfinished != nil, im.undo(ctx)
}
