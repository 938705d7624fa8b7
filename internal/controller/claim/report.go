package claim

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/pkg/errors"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/tenon-dev/tenon/internal/controller/removal"
	"github.com/tenon-dev/tenon/internal/engine"
	"github.com/tenon-dev/tenon/internal/health"
	"github.com/tenon-dev/tenon/internal/live"
	"github.com/tenon-dev/tenon/internal/resource"
	"github.com/tenon-dev/tenon/internal/telemetry"
)

// report writes the status of a bound claim.
func (p *pass) report(ctx context.Context, secret secretState, secretErr error) error {
	now, generation := time.Now(), p.claim.GetGeneration()
	before, theirs := resource.ConditionsOf(p.claim.Object), resource.ConditionsOf(p.xr.Object)

	synced := resource.Synced(p.withStoreRemark(secret.remark))
	event := eventPropagate
	if secretErr != nil {
		synced = resource.Unsynced(secretErr.Error())
	} else if p.class.Refusal != nil {
		synced, event = resource.Unsynced(p.class.Refusal.Error()), eventBind
	}
	updates := []resource.Condition{synced.At(generation), p.readiness(before, theirs, secretErr)}
	updates = append(updates, health.OfClaim(synced, updates[1], p.xr.Object).At(generation))
	if c := theirs.Get(resource.TypeSynced); c.Message != "" {
		c.Type = resource.TypeCompositeSynced
		updates = append(updates, c.At(generation))
	}
	if p.compliance.Type != "" {
		updates = append(updates, p.compliance.At(generation))
	}
	shared, _, _ := unstructured.NestedStringSlice(p.xr.Object, "status", resource.FieldClaimConditionTypes)
	shared = slices.DeleteFunc(shared, func(t string) bool { return resource.Reserved(t) || theirs.Get(t).Type == "" })
	for _, t := range shared {
		updates = append(updates, theirs.Get(t).At(generation))
	}

	// Conditions that came from the composite leave when it stops reporting
	// them; those that others set on the claim stay.
	copied, _, _ := unstructured.NestedStringSlice(p.claim.Object, "status", resource.FieldClaimConditionTypes)
	copied = append(copied, resource.TypeCompositeSynced, resource.TypeCompliant)
	after := before.With(now, updates...).Only(func(t string) bool {
		return !slices.Contains(copied, t) || resource.Conditions(updates).Get(t).Type != ""
	})

	status := resource.AuthorStatus(p.xr.Object)
	status[resource.FieldConditions] = after.Value()
	if len(shared) > 0 {
		_ = unstructured.SetNestedStringSlice(status, shared, resource.FieldClaimConditionTypes) // A top-level field cannot fail.
	}
	resource.CarryPublishTime(status, p.claim.Object, secret.published, secret.changed, now)
	if err := p.writeStatus(ctx, status); err != nil {
		return err
	}
	p.warn(event, before.Get(resource.TypeSynced), after.Get(resource.TypeSynced))
	p.warn(eventCompose, before.Get(resource.TypeCompositeSynced), after.Get(resource.TypeCompositeSynced))
	if verdict := after.Get(resource.TypeHealthy); health.IsNews(before.Get(resource.TypeHealthy), verdict) {
		p.events.Event(p.claim.Unstructured, corev1.EventTypeWarning, verdict.Reason, verdict.Message)
	}
	return nil
}

// readiness derives the claim's Ready condition from its composite's.
func (p *pass) readiness(before, theirs resource.Conditions, secretErr error) resource.Condition {
	generation, xr := p.claim.GetGeneration(), resource.RefTo(p.xr.Object)
	was, ready, synced := before.Get(resource.TypeReady), theirs.Get(resource.TypeReady), theirs.Get(resource.TypeSynced)
	switch {
	case p.stored.Deleting:
		message := xr.String() + " is being deleted, and will then be created again. " + removal.Waiting(p.xr.Object)
		return resource.Unready(resource.ReasonWaiting, strings.TrimSuffix(message, ". ")).At(generation)
	case ready.Status != resource.True:
		causes := []string{"Waiting for " + xr.String()}
		if synced.Status == resource.False {
			causes = append(causes, synced.Message)
		}
		if ready.Message != "" {
			causes = append(causes, ready.Message)
		}
		return resource.Unready(resource.ReasonWaiting, strings.Join(causes, ". ")).At(generation)
	case p.class.Refusal != nil && was.Status == resource.True:
		return was
	case secretErr == nil && ready.ObservedGeneration == p.xr.GetGeneration():
		return resource.Available().At(generation)
	case was.Status == resource.True:
		// What exists still works, but is not what the claim now asks for.
		return was
	case secretErr != nil:
		return resource.Unready(resource.ReasonWaiting, "Waiting for the connection Secret: "+secretErr.Error()).At(generation)
	}
	return resource.Unready(resource.ReasonWaiting, "Waiting for "+xr.String()+". "+synced.Message).At(generation)
}

// reportFailure puts err, if it is worth telling, on the claim, and returns it.
func (p *pass) reportFailure(ctx context.Context, event string, err error) error {
	if err == nil || engine.IsPassing(err) || errors.Is(err, live.ErrLoading) {
		return err
	}
	before := resource.ConditionsOf(p.claim.Object)
	updates := []resource.Condition{resource.Unsynced(err.Error())}
	if before.Get(resource.TypeReady).Status != resource.True && !p.claim.Stored.Deleting {
		updates = append(updates, resource.Unready(resource.ReasonWaiting, "Waiting for a composite: "+err.Error()))
	}
	if p.compliance.Type != "" {
		updates = append(updates, p.compliance)
	}
	if err := p.setConditions(ctx, updates...); err != nil {
		return err
	}
	p.warn(event, before.Get(resource.TypeSynced), before.With(time.Now(), updates...).Get(resource.TypeSynced))
	return err
}

// setConditions is for a claim that cannot report on its composite: it has failed, is
// paused or is being deleted. It leaves the rest of the status alone.
func (p *pass) setConditions(ctx context.Context, updates ...resource.Condition) error {
	verdict := health.Suspended(resource.Conditions(updates).Get(resource.TypeReady))
	switch synced := resource.Conditions(updates).Get(resource.TypeSynced); synced.Reason {
	case resource.ReasonError:
		verdict = health.Unsynced(synced.Message)
	case resource.ReasonPaused:
		verdict = health.Suspended(synced)
	}
	updates = append(updates, verdict)
	for i := range updates {
		updates[i] = updates[i].At(p.claim.GetGeneration())
	}
	status := map[string]any{}
	maps.Copy(status, resource.Map(p.claim.Object, "status"))
	status[resource.FieldConditions] = resource.ConditionsOf(p.claim.Object).With(time.Now(), updates...).Value()
	return p.writeStatus(ctx, status)
}

func (p *pass) writeStatus(ctx context.Context, status map[string]any) error {
	wrote, err := p.loop.Objects.ReplaceStatus(ctx, p.claim.Object, status)
	if err != nil {
		return errors.Wrap(engine.StaleIfGone(err), "cannot update the claim's status")
	}
	if !wrote {
		telemetry.SkippedWrite(ctx)
		return nil
	}
	p.wrote = true
	return nil
}

// warn records an event when a condition has something new to say.
func (p *pass) warn(reason string, before, after resource.Condition) {
	if after.Message != "" && !after.Says(before) {
		p.events.Event(p.claim.Unstructured, corev1.EventTypeWarning, reason, after.Message)
	}
}
