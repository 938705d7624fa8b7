package composite

import (
	"context"
	"slices"
	"time"

	"github.com/pkg/errors"

	"github.com/tenon-dev/tenon/internal/compose/step"
	"github.com/tenon-dev/tenon/internal/engine"
	"github.com/tenon-dev/tenon/internal/live"
	"github.com/tenon-dev/tenon/internal/resource"
)

// report turns an outcome into the composite's status and events.
func (p *pass) report(ctx context.Context, out *outcome) error {
	out.redact = p.secrets.redact
	p.reportDenials(ctx, out)
	before := resource.ConditionsOf(p.xr.Object)
	status := p.ownStatus()
	if out.state != nil {
		status = p.asStored(out.state, "status", resource.AuthorStatus(out.state.Composite.Object))
	}
	after := p.complete(status, out)
	wrote, err := p.writeStatus(ctx, status)

	if err != nil && !engine.IsPassing(err) && out.state != nil {
		// The schema refuses a value that the Composition wrote. Say so, with
		// the status that was there.
		out.err, out.event = errors.Wrap(err, "the Composition's status is refused"), eventCompose
		status = p.ownStatus()
		after = p.complete(status, out)
		wrote, err = p.writeStatus(ctx, status)
	}
	if err != nil {
		if !engine.IsPassing(err) {
			p.announceMute(err)
		}
		return errors.Wrap(err, "cannot update the composite's status")
	}
	p.memory.mute = false
	p.announce(out, before, after, wrote)
	return nil
}

// ownStatus returns the status that the engine last wrote.
func (p *pass) ownStatus() map[string]any {
	status := resource.Map(p.draft.Stored.Owned(resource.ManagerComposite, "status").Extract(p.xr.Object), "status")
	if status == nil {
		return map[string]any{}
	}
	return status
}

// complete adds the machinery to a status, and returns its conditions.
func (p *pass) complete(status map[string]any, out *outcome) resource.Conditions {
	now, generation := time.Now(), p.xr.GetGeneration()
	before := resource.ConditionsOf(p.xr.Object)

	synced := out.synced()
	updates := resource.Conditions{synced.At(generation), p.readiness(out, before.Get(resource.TypeReady), synced)}
	for _, c := range p.customConditions(status, out) {
		c.Message = out.redact(c.Message)
		updates = append(updates, c.At(generation))
	}
	after := before.With(now, updates...).Only(func(t string) bool { return updates.Get(t).Type != "" })
	status[resource.FieldConditions] = after.Value()
	if !p.xr.Modern {
		resource.CarryPublishTime(status, p.xr.Object, out.published, out.republished, now)
	}
	return after
}

// readiness keeps a Ready condition through a failure: what exists still works.
// Its observedGeneration then shows that it describes an older spec.
func (p *pass) readiness(out *outcome, was, synced resource.Condition) resource.Condition {
	ready := resource.Unready(resource.ReasonCreating, "")
	if out.state != nil {
		ready = out.ready()
	} else if was.Type != "" {
		return was
	}
	if ready.Status == resource.True && synced.Status != resource.True {
		if was.Status == resource.True {
			return was
		}
		ready = resource.Unready(resource.ReasonCreating, "")
	}
	return ready.At(p.xr.GetGeneration())
}

// customConditions returns the conditions that steps set, and lists in status
// those meant for the claim.
func (p *pass) customConditions(status map[string]any, out *outcome) resource.Conditions {
	var custom resource.Conditions
	var reported []step.Condition
	if out.state != nil {
		custom, reported = resource.ConditionsOf(out.state.Composite.Object), out.state.Conditions
	} else {
		// What a failed render did not report is no longer known.
		for _, c := range resource.ConditionsOf(map[string]any{"status": status}) {
			custom = append(custom, resource.Condition{Type: c.Type, Status: resource.Unknown, Reason: resource.ReasonFatalError})
		}
		if failure := (*step.Failure)(nil); errors.As(out.err, &failure) {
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
	if len(shared) > 0 && !p.xr.Modern {
		status[resource.FieldClaimConditionTypes] = shared
	}
	return custom.Only(func(t string) bool { return t != "" && !resource.Reserved(t) })
}

// setCondition updates one condition, and leaves the rest of the status alone.
func (p *pass) setCondition(ctx context.Context, c resource.Condition) error {
	status := p.ownStatus()
	ours := resource.ConditionsOf(map[string]any{"status": status})
	status[resource.FieldConditions] = resource.ConditionsOf(p.xr.Object).
		With(time.Now(), c.At(p.xr.GetGeneration())).
		Only(func(t string) bool { return t == c.Type || ours.Get(t).Type != "" }).Value()
	_, err := p.writeStatus(ctx, status)
	return errors.Wrap(err, "cannot update the composite's status")
}

func (p *pass) writeStatus(ctx context.Context, status map[string]any) (wrote bool, err error) {
	intent := map[string]any{"status": status}
	if p.draft.Stored.Owned(resource.ManagerComposite, "status").Holds(intent, p.xr.Object) {
		return false, nil
	}
	ref := resource.RefTo(p.xr.Object)
	intent["apiVersion"], intent["kind"] = ref.APIVersion, ref.Kind
	intent = resource.WithMetadata(intent, map[string]string{"name": ref.Name, "namespace": ref.Namespace})
	if _, err := p.loop.Objects.Apply(ctx, intent, resource.ManagerComposite, live.IfSame(p.draft.Stored), "status"); err != nil {
		return false, live.Explain(engine.StaleIfGone(err), ref)
	}
	p.wrote = true
	return true, nil
}
