package composite

import (
	"cmp"
	"context"

	"github.com/pkg/errors"

	"github.com/tenon-dev/tenon/internal/core/cluster"
	"github.com/tenon-dev/tenon/internal/core/connection"
	"github.com/tenon-dev/tenon/internal/core/inventory"
	"github.com/tenon-dev/tenon/internal/core/object"
)

// repairOwners repairs owner references without rendering, so that the garbage
// collector finds every recorded object even if the Composition is broken. An
// apply does the same for a composite that renders.
//
// A composite that is being deleted takes no ownerless object: that may be one
// that the delete has orphaned on purpose.
func (p *pass) repairOwners(ctx context.Context) error {
	recorded := inventory.RecordedNames(p.xr)
	for _, ref := range p.xr.ResourceRefs() {
		stored, store, err := p.Cluster.Get(cluster.Composed(ref.GVK()), ref.Key())
		if isPending(err) {
			return err
		}
		if stored == nil {
			continue
		}
		obj := stored.Decode().Object
		name := object.Annotation(obj, object.AnnotationResourceName)
		restored := stored.Controller == "" && !p.draft.Stored.Deleting && p.xr.LabelsMatch(obj) && recorded[name] == ref.ID()
		if restored || stored.Controller == p.xr.GetUID() {
			if _, err := p.own(ctx, store, stored, obj); err != nil {
				return err
			}
		}
	}
	key, possible := p.xr.SecretKey()
	if !possible || !p.xr.MayHavePublished() {
		return nil
	}
	secret, err := connection.Published(p.Cluster, key)
	if secret == nil || secret.Controller != p.xr.GetUID() {
		return ifPending(err)
	}
	wrote, err := connection.Publish(ctx, p.Cluster, p.xr.Unstructured, key,
		connection.Allowed(connection.DetailsOf(secret.Decode().Object), p.Def.Spec.ConnectionSecretKeys))
	p.out.NoteWrite(wrote)
	return ifTransient(err)
}

// own makes the composite an object's controller, and returns the object as it then is.
func (p *pass) own(
	ctx context.Context, store cluster.Store, stored *cluster.Object, obj map[string]any,
) (*cluster.Object, error) {
	if object.ControlledBy(obj, p.xr.Unstructured) {
		return stored, nil
	}
	patch := map[string]any{}
	object.Set(patch, object.WithController(obj, p.xr.Unstructured), "metadata", "ownerReferences")
	for _, key := range []string{object.LabelHeldFor, object.LabelProtected} {
		if object.Label(obj, key) != "" {
			object.Set(patch, string(p.xr.GetUID()), "metadata", "labels", key)
		}
	}
	owned, err := store.Merge(ctx, stored, patch)
	p.out.NoteWrite(err == nil)
	return cmp.Or(owned, stored),
		errors.Wrapf(ifTransient(cluster.StaleIfGone(err)), "cannot update the owner of %s", object.RefTo(obj))
}
