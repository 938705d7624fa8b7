package composite

import (
	"context"

	"github.com/tenon-dev/tenon/internal/compose/step"
	"github.com/tenon-dev/tenon/internal/controller/usage"
	"github.com/tenon-dev/tenon/internal/engine"
	"github.com/tenon-dev/tenon/internal/lifecycle"
	"github.com/tenon-dev/tenon/internal/live"
	"github.com/tenon-dev/tenon/internal/resource"
)

var policyPath = []string{"metadata", "annotations", resource.AnnotationDeletionPolicy}

// render runs the Composition, and gives renamed objects their new names.
func (p *pass) render(ctx context.Context) (*step.State, error) {
	state, renamed, err := lifecycle.Render(ctx, p.program.Run, p.request())
	for from, to := range renamed {
		p.inventory.rename(from, to)
	}
	if err == nil && p.outdated {
		lifecycle.KeepProtection(state, p.request().Resources)
	}
	return state, err
}

// members returns the targets that have a name, and the children left over.
func (p *pass) members(state *step.State, targets []*target) lifecycle.Inventory {
	members := make([]lifecycle.Member, 0, len(targets))
	for _, t := range targets {
		if t.ref.Name == "" {
			continue
		}
		m := lifecycle.Member{Name: t.name, Ref: t.ref, Desired: t.desired, Overridden: p.overridden(t), Composes: t.store != nil && t.store.Kind().Composes}
		if t.existing != nil {
			m.Object = t.existing.object
		}
		members = append(members, m)
	}
	for _, c := range p.inventory.leftovers(targets) {
		m := c.member()
		_, m.Withheld = state.Withheld[c.name]
		members = append(members, m)
	}
	return lifecycle.Inventory{Members: members, Order: p.inventory.order}
}

// marks returns what keeps the garbage collector off each target, by ID.
func (p *pass) marks(state *step.State, targets []*target) (map[string]lifecycle.Marks, error) {
	members := p.members(state, targets)
	members.Order = members.Next()
	// Only a claim that was itself composed can be held.
	if resource.Annotation(p.xr.Object, resource.AnnotationLineage) != "" {
		claim, _, err := p.claim()
		if err != nil {
			return nil, err
		}
		members.ClaimHeld = claim != nil && lifecycle.Held(claim.Decode().Object)
	}
	return members.Marks(p.xr, p.program.OrdersDeletion(), len(state.Withheld) > 0), nil
}

// claim returns the composite's claim, or nil, and wakes it when that changes.
func (p *pass) claim() (*live.Object, *live.Store, error) {
	ref, claimed := p.xr.ClaimRef()
	if !claimed || !p.def.OffersClaim() {
		return nil, nil, nil
	}
	stored, store, err := p.reads.Get(engine.Claims(p.def.CompositeResourceDefinition), ref.Key())
	return stored, store, ifPending(err)
}

func (c *child) member() lifecycle.Member {
	m := lifecycle.Member{Name: c.name, Ref: c.ref, Object: c.object, Composes: c.store.Kind().Composes}
	if lifecycle.IsUsage(c.ref) {
		m.User = usage.User(c.object)
	}
	return m
}

// overridden reports whether someone has set another deletion policy on the
// object than its template has. That is how protection is lifted, so it is not
// repaired as drift.
func (p *pass) overridden(t *target) bool {
	if t.existing == nil {
		return false
	}
	set := resource.String(t.existing.object, policyPath...)
	if set == "" || set == resource.String(t.desired.Object, policyPath...) {
		return false
	}
	owned := t.existing.stored.Owned(p.manager(), "")
	return owned != nil && !owned.Has(policyPath...)
}

// liftedForDeletion reports whether a policy was removed from its object to let a
// deleted claim go. Putting it back would race with the claim.
func (p *pass) liftedForDeletion(t *target) bool {
	if !lifecycle.Protected(t.intent) || resource.Value(t.existing.object, policyPath...) != nil {
		return false
	}
	claim, _, _ := p.claim()
	return claim != nil && claim.Deleting
}

// notePolicies fails the targets whose policy is unknown, and warns of those
// whose policy is overridden. An existing object has been given the unknown value
// by now, which protects it until the template is corrected.
func (p *pass) notePolicies(state *step.State, targets []*target) {
	for _, t := range targets {
		if t.err != nil {
			continue
		}
		var policy lifecycle.Policy
		if policy, t.err = lifecycle.PolicyOf(t.desired.Object); policy != lifecycle.Delete && p.overridden(t) {
			state.Warn("the annotation %s on %s overrides its template's %s: remove it to go back", resource.AnnotationDeletionPolicy, t.ref, policy)
		}
	}
}
