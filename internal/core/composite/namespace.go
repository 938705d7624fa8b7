package composite

import (
	"context"
	"slices"

	"github.com/tenon-dev/tenon/internal/core/cluster"
	"github.com/tenon-dev/tenon/internal/core/deletion"
	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/core/removal"
)

// deleteWithNamespace deletes the claim, or the composite itself, whose namespace is being
// deleted. Kubernetes deletes a kind's objects in order and stops at the first
// refusal, so a held composite or claim can keep it from ever reaching the parent.
func (p *pass) deleteWithNamespace(ctx context.Context) error {
	if !deletion.Guarded(p.xr.Object) || !slices.ContainsFunc(p.xr.ResourceRefs(), p.isHeldParent) {
		return nil
	}
	root, store, err := p.claim()
	if err != nil {
		return err
	}
	if root == nil {
		root, store = p.draft.Stored, p.Composites
	}
	if root.Deleting || root.Key.Namespace == "" || deletion.Held(root.Decode().Object) {
		return nil
	}
	terminating, err := removal.Terminating(ctx, p.Cluster, root.Key.Namespace, false)
	if !terminating {
		return ifPending(err)
	}
	// A namespace can be created again, so a cache is not enough to delete on.
	if terminating, err = removal.Terminating(ctx, p.Cluster, root.Key.Namespace, true); !terminating {
		return ifTransient(err)
	}
	if _, err := removal.Delete(ctx, store, root, false); err != nil {
		return ifTransient(err)
	}
	return cluster.ErrStale
}

// isHeldParent reports whether ref is a composite or claim that the deletion of
// its namespace cannot delete.
func (p *pass) isHeldParent(ref object.Ref) bool {
	stored, store, _ := p.Cluster.Get(cluster.Composed(ref.GVK()), ref.Key())
	return stored != nil && store.Kind().Composes && object.Label(stored.Decode().Object, object.LabelHeldIn) != ""
}
