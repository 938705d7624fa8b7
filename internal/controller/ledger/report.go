package ledger

import (
	"slices"
	"time"

	"github.com/pkg/errors"

	"github.com/tenon-dev/tenon/internal/compose/step"
	"github.com/tenon-dev/tenon/internal/redact"
	"github.com/tenon-dev/tenon/internal/resource"
)

// A Report is what a pass has to say of a composite.
type Report[H any] struct {
	Composite resource.Composite
	// State and Targets are those of the last render. Both are nil if the pass
	// failed before it could apply anything.
	State   *step.State
	Targets []*Target[H]
	// Err is a failure of the composite as a whole.
	Err error
	// Warnings are shown beside the State's own.
	Warnings []string
	Secrets  *redact.Secrets
	// Judge returns the condition Healthy. A preview has no providers, and leaves it nil.
	Judge func(synced, ready resource.Condition) resource.Condition
}

// Complete adds the conditions to a status, and returns them.
func (r *Report[H]) Complete(status map[string]any, now time.Time) resource.Conditions {
	before, generation := resource.ConditionsOf(r.Composite.Object), r.Composite.GetGeneration()
	synced := r.synced()
	updates := resource.Conditions{synced.At(generation), r.readiness(before.Get(resource.TypeReady), synced)}
	if r.Judge != nil {
		updates = append(updates, r.Judge(synced, updates.Get(resource.TypeReady)))
	}
	for _, c := range r.customConditions(status) {
		c.Message = r.Secrets.Redact(c.Message)
		updates = append(updates, c.At(generation))
	}
	after := before.With(now, updates...).Only(func(t string) bool { return updates.Get(t).Type != "" })
	status[resource.FieldConditions] = after.Value()
	return after
}

// readiness keeps a Ready condition through a failure, and until nested composites
// have taken an edit: what exists still works. Its observedGeneration then shows
// that it describes an older spec.
func (r *Report[H]) readiness(was, synced resource.Condition) resource.Condition {
	ready := resource.Unready(resource.ReasonCreating, "")
	if r.State != nil {
		ready = r.ready()
	} else if was.Type != "" {
		return was
	}
	if ready.Status == resource.True && was.Status == resource.True && r.nestedBehind() {
		return was
	}
	if ready.Status == resource.True && synced.Status != resource.True {
		if was.Status == resource.True {
			return was
		}
		ready = resource.Unready(resource.ReasonCreating, "")
	}
	return ready.At(r.Composite.GetGeneration())
}

// customConditions returns the conditions that steps set, and lists in status
// those meant for the claim.
func (r *Report[H]) customConditions(status map[string]any) resource.Conditions {
	var custom resource.Conditions
	var reported []step.Condition
	if r.State != nil {
		custom, reported = resource.ConditionsOf(r.State.Composite.Object), r.State.Conditions
	} else {
		// What a failed render did not report is no longer known.
		for _, c := range resource.ConditionsOf(map[string]any{"status": status}) {
			custom = append(custom, resource.Condition{Type: c.Type, Status: resource.Unknown, Reason: resource.ReasonFatalError})
		}
		if failure := (*step.Failure)(nil); errors.As(r.Err, &failure) {
			reported = failure.Conditions
		}
	}

	shared := slices.Clone(resource.Slice(status, resource.FieldClaimConditionTypes))
	for _, c := range reported {
		custom = slices.DeleteFunc(custom, func(earlier resource.Condition) bool { return earlier.Type == c.Type })
		custom = append(custom, resource.Condition{Type: c.Type, Status: c.Status, Reason: c.Reason, Message: c.Message})
		if c.ToClaim && !resource.Reserved(c.Type) && !slices.Contains(shared, any(c.Type)) {
			shared = append(shared, c.Type)
		}
	}
	if len(shared) > 0 && !r.Composite.Modern {
		status[resource.FieldClaimConditionTypes] = shared
	}
	return custom.Only(func(t string) bool { return t != "" && !resource.Reserved(t) })
}
