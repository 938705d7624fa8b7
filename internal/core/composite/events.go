package composite

import (
	"cmp"
	"fmt"

	corev1 "k8s.io/api/core/v1"

	"github.com/tenon-dev/tenon/internal/core/cluster"
	"github.com/tenon-dev/tenon/internal/core/deletion"
	"github.com/tenon-dev/tenon/internal/core/health"
	"github.com/tenon-dev/tenon/internal/core/inventory"
	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/pipeline/step"
)

// announce records events for what is new.
func (p *pass) announce(before, after object.Conditions, statusChanged bool) {
	was, synced := before.Get(object.TypeSynced), after.Get(object.TypeSynced)
	if _, claimed := p.xr.ClaimRef(); was.Type == "" && p.out.Revision != nil && !claimed {
		p.out.Announce(p.xr.Unstructured, eventSelect, "Selected Composition %s", p.xr.Choice().Composition)
	}
	if synced.Message != "" && !synced.Equivalent(was) {
		reason := eventCompose
		if p.out.Err != nil {
			reason = p.out.Stage.eventReason()
		}
		p.out.Warn(p.xr.Unstructured, reason, synced.Message)
	}
	if p.out.State != nil {
		p.announceResults(p.out.State.Results, statusChanged)
	}
}

// announceResults records the results that the last render did not have. Those
// of a composite found settled, as after a restart, are taken as told already.
func (p *pass) announceResults(results []step.Result, statusChanged bool) {
	known, settled := p.Memory.announced, p.Memory.announced == nil && !statusChanged && !p.out.Wrote
	p.Memory.announced = nil
	for _, r := range results {
		if inventory.IsStanding(r) {
			continue
		}
		if p.Memory.announced == nil {
			p.Memory.announced = map[string]bool{}
		}
		p.Memory.announced[r.Message] = true
		if settled || known[r.Message] {
			continue
		}
		e := cluster.Event{About: p.xr.Unstructured, Warning: r.Warning, Reason: cmp.Or(r.Reason, eventCompose)}
		e.Message = p.out.Secrets.Redact(r.Message)
		p.out.Events = append(p.out.Events, e)
		if claim, claimed := p.xr.ClaimRef(); claimed && r.ToClaim {
			e.About = p.claimReference(claim)
			p.out.Events = append(p.out.Events, e)
		}
	}
}

// announceStatusRefusal tells, once, that the composite cannot have a status. Its claim,
// which waits for that status, has nothing else to go by.
func (p *pass) announceStatusRefusal(err error) {
	if p.Memory.statusRefused {
		return
	}
	p.Memory.statusRefused = true
	message := "The composite's status cannot be written; " +
		"admission policies and webhooks must accept a status that has only conditions: " + p.out.Secrets.Redact(err.Error())
	p.warnWithClaim(eventCompose, message)
}

// announceRecreation tells that a resource which was just created takes the place of one that may have held data.
func (p *pass) announceRecreation(t *inventory.Desired) {
	// Recording a new resource changes the generation, so a composite that is ready at this one had the resource.
	ready := object.ConditionOf(p.xr.Object, object.TypeReady)
	existed := p.Memory.deleting[t.Ref.ID()] ||
		ready.Status == object.True && ready.ObservedGeneration == p.xr.GetGeneration()
	delete(p.Memory.deleting, t.Ref.ID())
	if existed && deletion.MayHoldData(t.Intent) {
		p.warnWithClaim(eventRecreate, p.out.Secrets.Redact(fmt.Sprintf("Resource %s (%s) was deleted, and has been created "+
			"again. It may be empty. To refuse such deletes, annotate the claim or the template with %s: %s",
			t.Name, t.Ref, object.AnnotationDeletionPolicy, deletion.Protect)))
	}
}

func (p *pass) warnWithClaim(reason, message string) {
	p.out.Warn(p.xr.Unstructured, reason, message)
	if claim, claimed := p.xr.ClaimRef(); claimed {
		p.out.Warn(p.claimReference(claim), reason, message)
	}
}

// claimReference adds the claim's UID, by which kubectl describe finds events.
func (p *pass) claimReference(claim object.Ref) *corev1.ObjectReference {
	ref := &corev1.ObjectReference{
		APIVersion: claim.APIVersion, Kind: claim.Kind, Namespace: claim.Namespace, Name: claim.Name,
	}
	if !p.Def.OffersClaim() {
		return ref
	}
	if stored, _, _ := p.Cluster.Get(cluster.Claims(p.xrd()), claim.Key()); stored != nil {
		ref.UID = stored.UID
	}
	return ref
}

func (p *pass) announceHealth(before, after object.Conditions) {
	if verdict := after.Get(object.TypeHealthy); health.NeedsEvent(before.Get(object.TypeHealthy), verdict) {
		p.out.Warn(p.xr.Unstructured, verdict.Reason, verdict.Message)
	}
}
