package composite

import (
	"context"

	"github.com/pkg/errors"

	"github.com/tenon-dev/tenon/internal/core/ledger"
	"github.com/tenon-dev/tenon/internal/pipeline/step"
	"github.com/tenon-dev/tenon/internal/runtime/loop"
)

// plan gives each desired resource its object. It makes no request.
func (p *pass) plan(ctx context.Context, state *step.State) ([]*target, error) {
	targets, err := p.ledger.Targets(state)
	if err != nil {
		return nil, err
	}
	var interrupt error
	for _, t := range targets {
		if t.Err == nil {
			t.Err = p.locate(ctx, t, state)
		}
		if isPending(t.Err) || errors.Is(t.Err, errLookAgain) && interrupt == nil {
			interrupt = t.Err
		}
	}
	if interrupt != nil {
		return nil, interrupt
	}
	return targets, p.ledger.Plan(ctx, state, targets)
}

// locate sets the target's reference and store, and watches its object.
func (p *pass) locate(ctx context.Context, t *target, state *step.State) error {
	want := t.Want(p.reads.Served)
	store, err := p.reads.Store(loop.Composed(want.GVK()))
	if err != nil {
		return err
	}
	if p.search(store, state) {
		return errLookAgain
	}
	kind := store.Kind()
	t.Handle.store, t.Composes, t.Names = store, kind.Composes, kind.Names
	if err := p.ledger.Locate(ctx, t, want, ledger.ScopeOf(kind.Namespaced)); err != nil {
		return err
	}
	_, _, err = p.reads.Get(loop.Composed(t.Ref.GVK()), t.Ref.Key())
	return err
}
