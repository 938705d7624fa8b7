package graph

import (
	"context"

	"github.com/tenon-dev/tenon/internal/core/health"
	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/pipeline/autoready"
	"github.com/tenon-dev/tenon/internal/pipeline/step"
)

// checkReadiness decides a resource's readiness. Without readyWhen it never says Unready,
// so that a later step can still decide.
func (r *run) checkReadiness(ctx context.Context, n *node, it item, desired *step.Resource) {
	live := r.live(n, it.name)
	switch {
	case live == nil:
	case object.IsDeleting(live) && (!r.req.Operation || len(n.readyWhen) == 0):
		// An operation may be there to work on an object that is being deleted, so its readyWhen decides.
		desired.Readiness = step.Unready
	case len(n.readyWhen) > 0:
		desired.Readiness = step.Unready
		if desired.Reason = r.unmetReadyWhen(ctx, n, it); desired.Reason == "" {
			desired.Readiness = step.Ready
		}
	case !n.kind.hasConditions() && health.CheckFor(live) == nil:
		// Such an object, a Role for one, could never say that it is ready.
		desired.Readiness = step.Ready
	default:
		autoready.Check(desired, live)
	}
}

// unmetReadyWhen says what an item's readyWhen waits for, or "".
func (r *run) unmetReadyWhen(ctx context.Context, n *node, it item) string {
	s := it.scope
	if n.isCollection && len(n.readyWhen) > 0 {
		s = s.with(varEach, it.value)
	}
	return r.unmet(ctx, "readyWhen", n.readyWhen, s)
}

// unmet says what the conditions in a field wait for, or "".
func (r *run) unmet(ctx context.Context, field string, conditions []*expression, s *scope) string {
	for _, e := range conditions {
		switch holds, err := r.holds(ctx, e, s); {
		case err == nil && holds:
		case err == nil:
			return "waiting for " + e.label
		case isMissing(err):
			return err.Error()
		default:
			return field + ": " + err.Error()
		}
	}
	return ""
}
