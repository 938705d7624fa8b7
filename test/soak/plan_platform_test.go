package soak

import (
	"cmp"
	"slices"
)

const (
	maxCompositions = 4
	maxFields       = 5
	// A cascade takes seconds. So that operations do not spend their time waiting,
	// absence of them pass before the XRD returns, and respite before the next goes.
	absence = 120
	respite = 450
	// firstExternal is the same in every Composition, so a switch replaces only what an edit has renamed.
	firstExternal = "x0"
)

var styles = []style{styleResources, styleTemplate, stylePatches, styleGraph}

// spareSlots come and go. A name keeps its kind, so an object may outlast a
// switch of Composition.
var spareSlots = []slot{
	{name: "settings", kind: configMaps.Kind}, {name: "routes", kind: configMaps.Kind},
	{name: "disk", kind: widgets.Kind}, {name: "volume", kind: widgets.Kind}, {name: "nested", kind: leaves.Kind},
}

var conditionalSlots = []slot{
	{name: slotExtra, kind: configMaps.Kind}, {name: slotReplica, kind: widgets.Kind},
	{name: slotArchive, kind: widgets.Kind}, {name: slotMirror, kind: widgets.Kind},
	{name: slotStandby, kind: widgets.Kind},
}

func allCompositions(f *family) []*composition { return f.compositions }

func hasSlot(slots []slot, name string) bool {
	return slices.ContainsFunc(slots, func(s slot) bool { return s.name == name })
}

func (p *planner) filled(s slot) slot {
	s.value, s.note, s.external = p.fresh("v"), p.maybe("n"), cmp.Or(s.external, firstExternal)
	return s
}

func (p *planner) newComposition(f *family, s style) []step {
	spare := pick(p.rand, filter(spareSlots, slot.mayHoldData))
	slots := []slot{
		{name: slotBase, kind: configMaps.Kind}, {name: slotTop, kind: widgets.Kind},
		spare, pick(p.rand, without(spareSlots, spare)),
	}
	if s.conditionals() {
		slots = append(slots, conditionalSlots...)
	}
	for i := range slots {
		slots[i] = p.filled(slots[i])
	}
	c := &composition{name: p.fresh(string(s)), style: s, editions: [][]slot{slots}, removals: map[string]tally{}}
	f.compositions = append(f.compositions, c)
	return []step{f.applyComposition(c)}
}

func (p *planner) createComposition() []step {
	f := pick(p.rand, filter(p.families, func(f *family) bool { return len(f.compositions) < maxCompositions }))
	if f == nil {
		return nil
	}
	return p.newComposition(f, pick(p.rand, styles))
}

func (p *planner) moveTo(f *family, c *composition, edition int) []step {
	for _, s := range c.slots() {
		if !hasSlot(c.editions[edition], s.name) {
			c.removals[s.name] = append(c.removals[s.name], p.round)
		}
	}
	c.current = edition
	return []step{f.applyComposition(c)}
}

func (p *planner) rewrite(f *family, c *composition, slots []slot) []step {
	c.editions = append(c.editions, slots)
	return p.moveTo(f, c, len(c.editions)-1)
}

func (p *planner) addResource() []step {
	f, c := pickIn(p, allCompositions)
	s := pick(p.rand, filter(spareSlots, func(s slot) bool { return !hasSlot(c.slots(), s.name) }))
	if s.name == "" {
		return nil
	}
	return p.rewrite(f, c, append(slices.Clone(c.slots()), p.filled(s)))
}

func (p *planner) changeResource() []step {
	f, c := pickIn(p, allCompositions)
	slots := slices.Clone(c.slots())
	i := p.rand.IntN(len(slots))
	slots[i] = p.filled(slots[i])
	return p.rewrite(f, c, slots)
}

func (p *planner) removeResource() []step {
	f, c := pickIn(p, allCompositions)
	s := pick(p.rand, filter(c.slots(), func(s slot) bool { return hasSlot(spareSlots, s.name) }))
	if s.name == "" {
		return nil
	}
	return p.rewrite(f, c, without(c.slots(), s))
}

func (p *planner) revertComposition() []step {
	f, c := pickIn(p, allCompositions)
	edition := p.rand.IntN(len(c.editions))
	if edition == c.current {
		return nil
	}
	return p.moveTo(f, c, edition)
}

func (p *planner) deleteComposition() []step {
	f, c := pickIn(p, func(f *family) []*composition {
		return filter(f.compositions, func(c *composition) bool {
			return len(f.compositions) > 2 &&
				!slices.ContainsFunc(f.claims, func(user *claim) bool { return user.composition == c }) &&
				!slices.ContainsFunc(liveClasses(f), func(cl *class) bool { return cl.composition == c })
		})
	})
	if c == nil {
		return nil
	}
	f.compositions = without(f.compositions, c)
	return []step{f.applyComposition(c).as(verbDelete)}
}

func (p *planner) editXRD() []step {
	f := pick(p.rand, filter(p.families, func(f *family) bool { return f.defined }))
	f.edition++
	if f.fields < maxFields && p.oneIn(2) {
		f.fields++
	} else {
		f.restrictedKeys = !f.restrictedKeys
	}
	return []step{f.applyXRD(object{})}
}

// deleteXRDInUse needs a claim that an audit has seen: until the engine has
// marked the XRD, a delete is held instead of refused.
func (p *planner) deleteXRDInUse() []step {
	f, c := pickIn(p, func(f *family) []*claim {
		return filter(f.claims, func(c *claim) bool { return c.born < p.round })
	})
	if c == nil {
		return nil
	}
	return []step{f.applyXRD(object{}).as(verbDeleteRefused)}
}

func (p *planner) cascadeXRD() []step {
	if p.cascaded > 0 && p.planned < p.cascaded+respite ||
		slices.ContainsFunc(p.families, func(f *family) bool { return !f.defined }) {
		return nil
	}
	f := pick(p.rand, p.families)
	annotate := f.applyXRD(object{"tenon.dev/cascade": "true"})
	f.defined, f.claims, f.classes, f.fields = false, nil, nil, 0
	f.deletions, p.cascaded = append(f.deletions, p.round), p.planned+1
	return []step{annotate, annotate.as(verbDelete)}
}

func (p *planner) recreateXRD() []step {
	f := pick(p.rand, filter(p.families, func(f *family) bool { return !f.defined }))
	if f == nil || p.planned < p.cascaded+absence {
		return nil
	}
	f.defined = true
	f.edition++
	create := f.applyXRD(object{})
	return []step{create.as(verbAwaitGone), create}
}
