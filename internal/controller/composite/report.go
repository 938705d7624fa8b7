package composite

import (
	"context"
	"time"

	"github.com/pkg/errors"

	"github.com/tenon-dev/tenon/internal/controller/ledger"
	"github.com/tenon-dev/tenon/internal/engine"
	"github.com/tenon-dev/tenon/internal/health"
	"github.com/tenon-dev/tenon/internal/live"
	"github.com/tenon-dev/tenon/internal/resource"
)

// report turns an outcome into the composite's status and events.
func (p *pass) report(ctx context.Context, out *outcome) error {
	p.reportDenials(ctx, out)
	before := resource.ConditionsOf(p.xr.Object)
	status := p.ownStatus()
	if out.state != nil {
		p.warnOfWithheldRevision(ctx, out.state)
		status = p.ledger.AsStored(out.state, "status", resource.AuthorStatus(out.state.Composite.Object))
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
	p.announceHealth(before, after)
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
	report := ledger.Report[handle]{Composite: p.xr, State: out.state, Targets: out.targets, Err: out.err, Secrets: &p.secrets}
	for _, t := range out.targets {
		if t.Existing == nil {
			continue
		}
		if paths := ignoredFields(t.Existing.Object); len(paths) > 0 {
			report.Warnings = append(report.Warnings, t.AppliedWithout(paths))
		}
	}
	now := time.Now()
	report.Judge = func(synced, ready resource.Condition) resource.Condition {
		return p.judgeHealth(&report, synced, ready, now)
	}
	after := report.Complete(status, now)
	if !p.xr.Modern {
		resource.CarryPublishTime(status, p.xr.Object, out.published, out.republished, now)
	}
	return after
}

// suspend sets the condition that says why the composite is not being rendered, takes
// back the verdict on its health, and leaves the rest of the status alone.
func (p *pass) suspend(ctx context.Context, why resource.Condition) error {
	status, generation := p.ownStatus(), p.xr.GetGeneration()
	updates := resource.Conditions{why.At(generation), health.Suspended(why).At(generation)}
	ours := append(resource.ConditionsOf(map[string]any{"status": status}), updates...)
	status[resource.FieldConditions] = resource.ConditionsOf(p.xr.Object).With(time.Now(), updates...).
		Only(func(t string) bool { return ours.Get(t).Type != "" }).Value()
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
