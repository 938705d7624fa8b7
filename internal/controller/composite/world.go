package composite

import (
	"cmp"
	"context"

	"k8s.io/apimachinery/pkg/types"

	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/pipeline/step"
)

// world is the cluster as a pass's ledger sees it. It answers from the watches.
type world struct{ pass *pass }

func (w world) Set(value any, path ...string) { w.pass.draft.Set(value, path...) }

func (w world) OwnedAbove(path ...string) bool { return w.pass.draft.Stored.OwnedAbove(path...) }

func (world) Visible(obj step.Object) step.Object { return object.WithoutNotes(obj) }

func (w world) Claim(context.Context) (step.Object, error) {
	claim, _, err := w.pass.claim()
	if claim == nil {
		return nil, err
	}
	return claim.Decode().Object, err
}

// Usable holds if the name is not someone else's, and the server has not refused it.
func (w world) Usable(_ context.Context, ref object.Ref) (bool, error) {
	return w.pass.strangers[ref.ID()] == nil && !w.pass.memory.refusedName(ref.ID()), nil
}

func (w world) Occupant(_ context.Context, t *target) (*child, types.UID, error) {
	stored := cmp.Or(t.Handle.store.Get(t.Ref.Key()), w.pass.strangers[t.Ref.ID()])
	if stored == nil {
		return nil, "", nil
	}
	return newChild(t.Name, t.Ref, t.Handle.store, stored), stored.Controller, nil
}

func (w world) Applied(c *child) step.Object {
	return c.Handle.stored.Owned(w.pass.manager(), "").Extract(c.Object)
}

func (w world) LostPolicy(t *target) bool {
	owned := t.Existing.Handle.stored.Owned(w.pass.manager(), "")
	return owned != nil && !owned.Has(policyPath...)
}
