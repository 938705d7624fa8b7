package inventory

import (
	"context"

	"github.com/tenon-dev/tenon/internal/pipeline/step"
)

// A runFunc renders a composite, as a Program's Run does.
type runFunc = func(context.Context, *step.Request) (*step.State, error)

// redacting returns a run that tells Secrets what it reads and makes, and whose
// messages are masked accordingly.
func (inv *Inventory) redacting(run runFunc) runFunc {
	return func(ctx context.Context, req *step.Request) (*step.State, error) {
		inv.Secrets.Begin(inv.Spec, inv.Composite.Object, req.Resources)
		state, err := run(ctx, req)
		if err != nil {
			return nil, inv.Secrets.Failed(err)
		}
		inv.Secrets.Rendered(state)
		return state, nil
	}
}
