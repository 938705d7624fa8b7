package composite

import (
	"context"

	"github.com/pkg/errors"

	"github.com/tenon-dev/tenon/internal/controller/connection"
	"github.com/tenon-dev/tenon/internal/controller/ledger"
	"github.com/tenon-dev/tenon/internal/engine"
	"github.com/tenon-dev/tenon/internal/lifecycle"
	"github.com/tenon-dev/tenon/internal/live"
	"github.com/tenon-dev/tenon/internal/resource"
)

// reclaim repairs owner references without rendering, so that the garbage
// collector finds every recorded object even if the Composition is broken. An
// apply does the same for a composite that renders.
//
// A composite that is being deleted takes no ownerless object: that may be one
// that the delete has orphaned on purpose.
func (p *pass) reclaim(ctx context.Context) error {
	recorded := ledger.RecordedNames(p.xr)
	for _, ref := range p.xr.ResourceRefs() {
		stored, store, err := p.reads.Get(engine.Composed(ref.GVK()), ref.Key())
		if isPending(err) {
			return err
		}
		if stored == nil {
			continue
		}
		object := stored.Decode().Object
		name := resource.Annotation(object, resource.AnnotationResourceName)
		restored := stored.Controller == "" && !p.draft.Stored.Deleting && p.xr.Resembles(object) && recorded[name] == ref.ID()
		if restored || stored.Controller == p.xr.GetUID() {
			if err := p.own(ctx, store, stored, object); err != nil {
				return err
			}
		}
	}
	key, possible := p.xr.SecretKey()
	if !possible || !p.xr.MayHavePublished() {
		return nil
	}
	secret, err := connection.Published(p.reads, key)
	if secret == nil || secret.Controller != p.xr.GetUID() {
		return ifPending(err)
	}
	wrote, err := connection.Publish(ctx, p.reads, p.xr.Unstructured, key, connection.Allowed(connection.DetailsOf(secret.Decode().Object), p.def.Spec.ConnectionSecretKeys))
	p.wrote = p.wrote || wrote
	return ifPassing(err)
}

func (p *pass) own(ctx context.Context, store *live.Store, stored *live.Object, object map[string]any) error {
	if resource.ControlledBy(object, p.xr.Unstructured) {
		return nil
	}
	patch := map[string]any{}
	resource.Set(patch, resource.WithController(object, p.xr.Unstructured), "metadata", "ownerReferences")
	if lifecycle.Held(object) {
		resource.Set(patch, string(p.xr.GetUID()), "metadata", "labels", resource.LabelHeldFor)
	}
	_, err := store.Merge(ctx, stored, patch)
	p.wrote = p.wrote || err == nil
	return errors.Wrapf(ifPassing(engine.StaleIfGone(err)), "cannot update the owner of %s", resource.RefTo(object))
}

// ifPending and ifPassing drop the failures that must not hold up a deletion,
// or hide the cause of a failed render.
func ifPending(err error) error {
	if isPending(err) {
		return err
	}
	return nil
}

func ifPassing(err error) error {
	if engine.IsPassing(err) {
		return err
	}
	return nil
}
