package composite

import (
	"context"
	"time"

	"github.com/pkg/errors"

	"github.com/tenon-dev/tenon/internal/core/cluster"
	"github.com/tenon-dev/tenon/internal/core/health"
	"github.com/tenon-dev/tenon/internal/core/inventory"
	"github.com/tenon-dev/tenon/internal/core/object"
)

// report turns the pass's Result into the composite's status and events.
func (p *pass) report(ctx context.Context) error {
	out := &p.out
	before := object.ConditionsOf(p.xr.Object)
	status := p.ownStatus()
	if out.State != nil {
		p.warnOfWithheldRevision(ctx, out.State)
		status = p.inv.AsStored(out.State, "status", object.AuthorStatus(out.State.Composite.Object))
	}
	after := p.complete(status)
	wrote, err := p.writeStatus(ctx, status)

	if err != nil && !cluster.IsTransient(err) && out.State != nil {
		// The schema refuses a value that the Composition wrote. Say so, with
		// the status that was there.
		out.Err, out.Stage = errors.Wrap(err, "the Composition's status is refused"), StageReport
		status = p.ownStatus()
		after = p.complete(status)
		wrote, err = p.writeStatus(ctx, status)
	}
	if err != nil {
		if !cluster.IsTransient(err) {
			p.announceStatusRefusal(err)
		}
		return errors.Wrap(err, "cannot update the composite's status")
	}
	p.Memory.statusRefused = false
	p.announce(before, after, wrote)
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
func (p *pass) complete(status map[string]any) object.Conditions {
	out := &p.out
	report := inventory.Report{
		Composite: p.xr, State: out.State, Targets: out.Resources, Err: out.Err, Secrets: out.Secrets,
	}
	held := object.ConditionOf(p.xr.Object, object.TypeDeletionHeld)
	if out.State != nil {
		held = p.inv.HeldCondition(out.State, out.Resources)
	}
	report.Others = object.Conditions{p.selectedCondition(), p.protectedCondition(), held, p.passwordsCondition()}
	for _, t := range out.Resources {
		if t.Existing == nil {
			continue
		}
		if paths := ignoredFields(t.Existing.Object); len(paths) > 0 {
			report.Warnings = append(report.Warnings, t.AppliedWithout(paths))
		}
	}
	out.Warnings = report.Warnings
	now := p.Clock.Now()
	report.Health = func(synced, ready object.Condition) object.Condition {
		return p.evaluateHealth(&report, synced, ready, now)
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
	after := object.ConditionsOf(p.xr.Object).With(p.Clock.Now(), updates...).
		Only(func(t string) bool { return ours.Get(t).Type != "" })
	status[object.FieldConditions] = health.WithVerdictSummary(after).Value()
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
	_, err = p.Composites.Apply(ctx, intent, object.ManagerComposite, cluster.IfSame(p.draft.Stored), "status")
	if err != nil {
		return false, cluster.Explain(cluster.StaleIfGone(err), ref)
	}
	p.out.Wrote = true
	return true, nil
}

// evaluateHealth returns the condition Healthy, and notes when time alone could change it.
func (p *pass) evaluateHealth(
	report *inventory.Report, synced, ready object.Condition, now time.Time,
) (verdict object.Condition) {
	written := func(t *inventory.Desired) bool { return p.Memory.writtenSinceVerdict[t.Ref.ID()] }
	verdict, p.healthChangesIn = p.Memory.health.Evaluate(report.Tree(synced, ready, written), now)
	p.Memory.writtenSinceVerdict = nil
	return verdict
}

// noteWrites remembers the resources that this pass has created, or whose spec it has
// changed. The pass may end before it reports, and the next would see no change.
func (p *pass) noteWrites() {
	if p.observed == nil {
		return
	}
	generation := func(c *inventory.Observed) any { return object.Value(c.Object, "metadata", "generation") }
	for id, c := range p.inv.ByID {
		if before := p.observed[id]; before != nil && generation(before) == generation(c) {
			continue
		}
		if p.Memory.writtenSinceVerdict == nil {
			p.Memory.writtenSinceVerdict = map[string]bool{}
		}
		p.Memory.writtenSinceVerdict[id] = true
	}
}
