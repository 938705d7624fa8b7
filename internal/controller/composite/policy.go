package composite

import (
	"context"

	"github.com/tenon-dev/tenon/internal/compose/step"
)

// checkPolicies says why none of the targets may be applied.
func (p *pass) checkPolicies(context.Context, *step.State, []*target) error { return nil }
