package composite

import (
	"context"
	"slices"

	"github.com/tenon-dev/tenon/internal/controller/removal"
	"github.com/tenon-dev/tenon/internal/core/deletion"
	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/runtime/loop"
)

// evict deletes the claim, or the composite itself, whose namespace is being
// deleted. Kubernetes deletes a kind's objects in order and stops at the first
// refusal, so a held composite or claim can keep it from ever reaching the parent.
func (p *pass) evict(ctx context.Context) error {
	if !deletion.Guarded(p.xr.Object) || !slices.ContainsFunc(p.xr.ResourceRefs(), p.isHeldParent) {
		return nil
	}
	root, store, err := p.claim()
	if err != nil {
		return err
	}
	if root == nil {
		root, store = p.draft.Stored, p.loop.Objects
	}
	if root.Deleting || root.Key.Namespace == "" || deletion.Held(root.Decode().Object) {
		return nil
	}
	terminating, err := removal.Terminating(ctx, p.reads, root.Key.Namespace, false)
	if !terminating {
		return ifPending(err)
	}
	// A namespace can be created again, so a cache is not enough to delete on.
	if terminating, err = removal.Terminating(ctx, p.reads, root.Key.Namespace, true); !terminating {
		return ifPassing(err)
	}
	if _, err := removal.Delete(ctx, store, root, false); err != nil {
		return ifPassing(err)
	}
	return loop.ErrStale
}

// isHeldParent reports whether ref is a composite or claim that the deletion of
// its namespace cannot delete.
func (p *pass) isHeldParent(ref object.Ref) bool {
	stored, store, _ := p.reads.Get(loop.Composed(ref.GVK()), ref.Key())
	return stored != nil && store.Kind().Composes && object.Label(stored.Decode().Object, object.LabelHeldIn) != ""
}
