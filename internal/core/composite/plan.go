package composite

import (
	"context"

	"github.com/pkg/errors"

	"github.com/tenon-dev/tenon/internal/core/cluster"
	"github.com/tenon-dev/tenon/internal/core/inventory"
	"github.com/tenon-dev/tenon/internal/pipeline/step"
)

// plan gives each desired resource its object. It makes no request.
func (p *pass) plan(ctx context.Context, state *step.State) ([]*inventory.Desired, error) {
	targets, err := p.inv.Desired(state)
	if err != nil {
		return nil, err
	}
	var interrupt error
	for _, t := range targets {
		if t.Err == nil {
			t.Err = p.locate(t, state)
		}
		if isPending(t.Err) || errors.Is(t.Err, errLookAgain) && interrupt == nil {
			interrupt = t.Err
		}
	}
	if interrupt != nil {
		return nil, interrupt
	}
	return targets, p.inv.Plan(ctx, state, targets)
}

// locate sets the target's reference and store, and watches its object.
func (p *pass) locate(t *inventory.Desired, state *step.State) error {
	want := t.Want(p.Cluster.Served)
	q := cluster.Composed(want.GVK())
	store, err := p.Cluster.Store(q)
	if err != nil {
		return err
	}
	if p.search(q, store, state) {
		return errLookAgain
	}
	if err := p.inv.Locate(t, want, store); err != nil {
		return err
	}
	_, _, err = p.Cluster.Get(q, t.Ref.Key())
	return err
}
