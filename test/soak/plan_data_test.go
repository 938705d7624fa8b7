package soak

import (
	"cmp"
	"slices"
)

// An outcome is what the operator does about an edit that would lose data.
type outcome int

const (
	outcomeConsent outcome = iota
	outcomeRevert
	outcomeLeave
	// outcomeRepeat consents, reverts, and makes the same edit again with the first consent still on.
	outcomeRepeat
)

// edit makes a platform's edit that reaches the claims of a Composition, and gives it an outcome. set makes the
// edit, or reverts it.
func (p *planner) edit(c *composition, set func(edited bool) []step) []step {
	if len(p.outcomes) == 0 {
		p.outcomes = shuffled(p.rand, []outcome{outcomeConsent, outcomeRevert, outcomeLeave, outcomeRepeat},
			func(outcome) int { return 1 })
	}
	next := p.outcomes[0]
	p.outcomes = p.outcomes[1:]
	// Go calls these in order, and each wait is for the model as it then is.
	await := func() []step { return []step{p.awaitClaims(p.claimsOf(c))} }
	switch next {
	case outcomeConsent:
		return slices.Concat(set(true), p.consentOn(c))
	case outcomeRevert:
		return slices.Concat(set(true), await(), set(false))
	case outcomeRepeat:
		return slices.Concat(await(), set(true), p.consentOn(c), set(false), await(), set(true), await())
	default:
		return set(true)
	}
}

func (p *planner) claimsOf(c *composition) []*claim {
	return p.claims(func(user *claim) bool { return user.composition == c })
}

func (p *planner) awaitClaims(claims []*claim) step {
	return step{Verb: verbAwaitClaims, Wants: p.wantsOf(claims)}
}

// editSlot edits a Composition that has claims. change returns what takes the place of a slot that fits.
func (p *planner) editSlot(fits func(*composition, slot) bool, change func(slot) []slot) []step {
	fitting := func(c *composition) []slot { return filter(c.slots(), func(s slot) bool { return fits(c, s) }) }
	f, c := pickIn(p, func(f *family) []*composition {
		return filter(f.compositions, func(c *composition) bool { return len(fitting(c)) > 0 && len(p.claimsOf(c)) > 0 })
	})
	if c == nil {
		return nil
	}
	s, before, after := pick(p.rand, fitting(c)), c.current, len(c.editions)
	c.editions = append(c.editions, append(without(c.slots(), s), change(s)...))
	return p.edit(c, func(edited bool) []step {
		if edited {
			return p.moveTo(f, c, after)
		}
		return p.moveTo(f, c, before)
	})
}

func (p *planner) withOtherExternal(s slot) []slot {
	s.external = p.fresh("x")
	return []slot{s}
}

func (p *planner) dropData() []step {
	return p.editSlot(func(_ *composition, s slot) bool { return s.mayHoldData() && hasSlot(spareSlots, s.name) },
		func(slot) []slot { return nil })
}

func (p *planner) renameData() []step {
	other := map[string]string{"disk": "volume", "volume": "disk"}
	return p.editSlot(
		func(c *composition, s slot) bool { return other[s.name] != "" && !hasSlot(c.slots(), other[s.name]) },
		func(s slot) []slot {
			s.name = other[s.name]
			return []slot{s}
		})
}

func (p *planner) replaceData() []step {
	return p.editSlot(func(_ *composition, s slot) bool {
		return s.kind == widgets.Kind && !hasSlot(conditionalSlots, s.name)
	}, p.withOtherExternal)
}

func hasStore(_ *composition, s slot) bool { return s.kind == leaves.Kind && s.external != "" }

func (p *planner) dropThroughParent() []step {
	return p.editSlot(hasStore, func(s slot) []slot {
		s.external = ""
		return []slot{s}
	})
}

func (p *planner) replaceThroughParent() []step { return p.editSlot(hasStore, p.withOtherExternal) }

func (p *planner) dropThroughClass() []step    { return p.editArchive("") }
func (p *planner) replaceThroughClass() []step { return p.editArchive(p.fresh("x")) }

// editArchive edits a composite class that has claims. If an earlier edit has dropped their archive, they first get
// one again.
func (p *planner) editArchive(archive string) []step {
	f, cl := pickIn(p, func(f *family) []*class {
		return filter(liveClasses(f), func(cl *class) bool {
			return cl.parent == nil && cl.composition.style.conditionals() && len(f.users(cl)) > 0
		})
	})
	if cl == nil {
		return nil
	}
	var steps []step
	if cl.archive == "" {
		cl.archive = firstExternal
		steps = []step{f.applyClass(cl), p.awaitClaims(f.users(cl))}
	}
	before := cl.archive
	return append(steps, p.edit(cl.composition, func(edited bool) []step {
		if cl.archive = before; edited {
			cl.archive = archive
		}
		return []step{f.applyClass(cl)}
	})...)
}

// consentOn consents to all that a Composition holds. It does so for the Composition of nested composites too,
// whose line covers the store of every claim.
//
// The operator first waits for every claim, so that the line describes the model, and no earlier state.
func (p *planner) consentOn(c *composition) []step {
	all := p.claims(func(*claim) bool { return true })
	await, covered := p.awaitClaims(all), p.wantsOf(p.claimsOf(c))
	for _, user := range all {
		store := key("resource", user.id, slotStore)
		covered[store] = await.Wants[store]
	}
	return []step{await, {Verb: verbConsent, Kind: compositions, Name: c.name, Wants: covered}}
}

func (p *planner) consentOnComposition() []step {
	_, c := pickIn(p, allClaims)
	if c == nil {
		return nil
	}
	return p.consentOn(c.composition)
}

// consentOnClaim is for a claim that has switched, which is likely to have something held.
func (p *planner) consentOnClaim() []step {
	f, c := pickIn(p, func(f *family) []*claim {
		return filter(f.claims, func(c *claim) bool { return len(c.switches) > 0 })
	})
	if c == nil {
		return nil
	}
	return p.consentFor(f, c)
}

// consentFor consents to all that is held for one claim.
func (p *planner) consentFor(f *family, c *claim) []step {
	await, consent := p.awaitClaims([]*claim{c}), f.applyClaim(c).as(verbConsent)
	consent.Wants = await.Wants
	return []step{await, consent}
}

// requestLoss has a claim's author drop or replace its replica. Other edits of a claim may be held because they meet
// one of the platform's. This one meets none, so it must go through.
func (p *planner) requestLoss() []step {
	f, c := pickIn(p, func(f *family) []*claim {
		return filter(observers(f), func(c *claim) bool { return c.class == nil })
	})
	if c == nil {
		return nil
	}
	c.replica = cmp.Or(c.replica, firstExternal)
	steps := append([]step{f.applyClaim(c)}, p.consentFor(f, c)...)
	c.replica, c.size, c.requests = p.maybe("x"), p.fresh("s"), append(c.requests, p.round)
	await, replica := p.awaitClaims([]*claim{c}), key("resource", c.id, slotReplica)
	await.Wants[replica] = want{facts: await.Wants[replica].facts}
	if c.replica == "" {
		delete(await.Wants, replica)
	}
	return append(steps, f.applyClaim(c), await)
}
