package composite

import (
	"context"
	"time"

	"github.com/pkg/errors"

	"github.com/tenon-dev/tenon/internal/core/health"
	"github.com/tenon-dev/tenon/internal/core/ledger"
	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/runtime/cache"
	"github.com/tenon-dev/tenon/internal/runtime/loop"
)

// report turns an outcome into the composite's status and events.
func (p *pass) report(ctx context.Context, out *outcome) error {
	p.reportDenials(ctx, out)
	before := object.ConditionsOf(p.xr.Object)
	status := p.ownStatus()
	if out.state != nil {
		p.warnOfWithheldRevision(ctx, out.state)
		status = p.ledger.AsStored(out.state, "status", object.AuthorStatus(out.state.Composite.Object))
	}
	after := p.complete(status, out)
	wrote, err := p.writeStatus(ctx, status)

	if err != nil && !loop.IsTransient(err) && out.state != nil {
		// The schema refuses a value that the Composition wrote. Say so, with
		// the status that was there.
		out.err, out.event = errors.Wrap(err, "the Composition's status is refused"), eventCompose
		status = p.ownStatus()
		after = p.complete(status, out)
		wrote, err = p.writeStatus(ctx, status)
	}
	if err != nil {
		if !loop.IsTransient(err) {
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
	status := object.Map(p.draft.Stored.Owned(object.ManagerComposite, "status").Extract(p.xr.Object), "status")
	if status == nil {
		return map[string]any{}
	}
	return status
}

// complete adds the machinery to a status, and returns its conditions.
func (p *pass) complete(status map[string]any, out *outcome) object.Conditions {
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
	report.Judge = func(synced, ready object.Condition) object.Condition {
		return p.judgeHealth(&report, synced, ready, now)
	}
	after := report.Complete(status, now)
	if !p.xr.Modern {
		object.CarryPublishTime(status, p.xr.Object, out.published, out.republished, now)
	}
	return after
}

// suspend sets the condition that says why the composite is not being rendered, takes
// back the verdict on its health, and leaves the rest of the status alone.
func (p *pass) suspend(ctx context.Context, why object.Condition) error {
	status, generation := p.ownStatus(), p.xr.GetGeneration()
	updates := object.Conditions{why.At(generation), health.Suspended(why).At(generation)}
	ours := append(object.ConditionsOf(map[string]any{"status": status}), updates...)
	status[object.FieldConditions] = object.ConditionsOf(p.xr.Object).With(time.Now(), updates...).
		Only(func(t string) bool { return ours.Get(t).Type != "" }).Value()
	_, err := p.writeStatus(ctx, status)
	return errors.Wrap(err, "cannot update the composite's status")
}

func (p *pass) writeStatus(ctx context.Context, status map[string]any) (wrote bool, err error) {
	intent := map[string]any{"status": status}
	if p.draft.Stored.Owned(object.ManagerComposite, "status").Holds(intent, p.xr.Object) {
		return false, nil
	}
	ref := object.RefTo(p.xr.Object)
	intent["apiVersion"], intent["kind"] = ref.APIVersion, ref.Kind
	intent = object.WithMetadata(intent, map[string]string{"name": ref.Name, "namespace": ref.Namespace})
	if _, err := p.loop.Objects.Apply(ctx, intent, object.ManagerComposite, cache.IfSame(p.draft.Stored), "status"); err != nil {
		return false, cache.Explain(loop.StaleIfGone(err), ref)
	}
	p.wrote = true
	return true, nil
}
