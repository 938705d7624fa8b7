package composite

import (
	"cmp"

	corev1 "k8s.io/api/core/v1"

	"github.com/tenon-dev/tenon/internal/core/ledger"
	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/pipeline/step"
	"github.com/tenon-dev/tenon/internal/runtime/loop"
)

// announce records events for what is new.
func (p *pass) announce(out *outcome, before, after object.Conditions, statusChanged bool) {
	was, synced := before.Get(object.TypeSynced), after.Get(object.TypeSynced)
	if _, claimed := p.xr.ClaimRef(); was.Type == "" && p.revision != nil && !claimed {
		p.events.Eventf(p.xr.Unstructured, corev1.EventTypeNormal, eventSelect, "Selected Composition %s", p.xr.Choice().Composition)
	}
	if synced.Message != "" && !synced.Says(was) {
		reason := eventCompose
		if out.err != nil {
			reason = out.event
		}
		p.events.Event(p.xr.Unstructured, corev1.EventTypeWarning, reason, synced.Message)
	}
	if out.state != nil {
		p.announceResults(out.state.Results, statusChanged)
	}
}

// announceResults records the results that the last render did not have. Those
// of a composite found settled, as after a restart, are taken as told already.
func (p *pass) announceResults(results []step.Result, statusChanged bool) {
	known, settled := p.memory.announced, p.memory.announced == nil && !statusChanged && !p.wrote
	p.memory.announced = nil
	for _, r := range results {
		if ledger.IsStanding(r) {
			continue
		}
		if p.memory.announced == nil {
			p.memory.announced = map[string]bool{}
		}
		p.memory.announced[r.Message] = true
		if settled || known[r.Message] {
			continue
		}
		eventType := corev1.EventTypeNormal
		if r.Warning {
			eventType = corev1.EventTypeWarning
		}
		reason, message := cmp.Or(r.Reason, eventCompose), p.secrets.Redact(r.Message)
		p.events.Event(p.xr.Unstructured, eventType, reason, message)
		if claim, claimed := p.xr.ClaimRef(); claimed && r.ToClaim {
			p.events.Event(p.claimReference(claim), eventType, reason, message)
		}
	}
}

// announceMute tells, once, that the composite cannot have a status. Its claim,
// which waits for that status, has nothing else to go by.
func (p *pass) announceMute(err error) {
	if p.memory.mute {
		return
	}
	p.memory.mute = true
	message := "The composite's status cannot be written; admission policies and webhooks must accept a status that has only conditions: " + p.secrets.Redact(err.Error())
	p.events.Event(p.xr.Unstructured, corev1.EventTypeWarning, eventCompose, message)
	if claim, claimed := p.xr.ClaimRef(); claimed {
		p.events.Event(p.claimReference(claim), corev1.EventTypeWarning, eventCompose, message)
	}
}

// claimReference adds the claim's UID, by which kubectl describe finds events.
func (p *pass) claimReference(claim object.Ref) *corev1.ObjectReference {
	ref := &corev1.ObjectReference{APIVersion: claim.APIVersion, Kind: claim.Kind, Namespace: claim.Namespace, Name: claim.Name}
	if !p.def.OffersClaim() {
		return ref
	}
	if stored, _, _ := p.reads.Get(loop.Claims(p.def.CompositeResourceDefinition), claim.Key()); stored != nil {
		ref.UID = stored.UID
	}
	return ref
}
