package soak

import (
	"slices"
	"strconv"
)

// wantsOf returns what the model wants for some claims, and nothing else.
func (m *model) wantsOf(claims []*claim) wants {
	w := wants{}
	for _, f := range m.families {
		for _, c := range f.claims {
			if slices.Contains(claims, c) {
				w.addClaim(m, f, c)
			}
		}
	}
	return w
}

func (w wants) addClaim(m *model, f *family, c *claim) {
	self, composite := key("claim", c.id), key("composite", c.id)
	w[self] = want{
		facts: facts{"Ready": "True", "Synced": "True", "Healthy": "True", "composite": composite, "status": c.size},
	}
	w[composite] = want{facts: facts{
		"Ready": "True", "Synced": "True", "Healthy": "True", "status": c.size,
		"id": c.id, "size": c.size, "tier": c.effectiveTier(), "extra": strconv.FormatBool(c.extra),
		slotReplica: c.replica, slotArchive: c.archive(),
		fieldName(c.field): when(c.field > 0, c.size),
		"claim":            self,
		"revision":         revisionKey(c.composition.name, strconv.Itoa(c.composition.current)),
	}}

	rendered := m.rendered(c)
	for _, s := range rendered {
		w.addResource(c, s, m.allowedDeletions(f, c, s))
	}
	// Whether the engine made a resource before an edit took it out again is a matter of timing.
	for _, s := range slices.Concat(spareSlots, conditionalSlots) {
		if s.mayHoldData() && !hasSlot(rendered, s.name) {
			w.addLeftOut(c, s, m.allowedDeletions(f, c, s))
		}
	}

	size := when(!f.restrictedKeys, c.size)
	w[key("secret", c.id, platform)] = want{facts: facts{"owner": composite, "id": c.id, "size": size}}
	if c.secret != "" {
		w[key("secret", c.id, c.namespace, c.secret)] = want{facts: facts{"owner": self, "id": c.id, "size": size}}
	}
}

// rendered returns the slots whose conditions hold for a claim, with the external names that they have for it.
func (m *model) rendered(c *claim) (slots []slot) {
	for _, s := range c.composition.slots() {
		switch s.name {
		case slotReplica:
			s.external = c.replica
		case slotArchive:
			s.external = c.archive()
		}
		leftOut := s.kind == widgets.Kind && s.external == "" ||
			s.name == slotExtra && !c.extra || s.name == slotMirror && m.lookupMissing
		if !leftOut {
			slots = append(slots, s)
		}
	}
	return slots
}

// allowedDeletions counts the edits that may have taken a slot from a claim for a while.
// The engine sees each kind of object at its own pace, so an edit counts even if
// no state of the model had it hit this claim.
//
// For a slot that may hold data, only a request counts. The object log is told of consents as they are given.
func (m *model) allowedDeletions(f *family, c *claim, s slot) int {
	switches := m.recent(c.switches)
	switch {
	case s.name == slotBase:
		return 0
	case s.name == slotReplica:
		return m.recent(c.requests)
	case s.mayHoldData():
		return 0
	case s.name == slotExtra:
		return switches + m.recent(c.toggles)
	}
	n := switches
	for _, other := range f.compositions {
		if other == c.composition || switches > 0 {
			n += m.recent(other.removals[s.name])
		}
	}
	return n
}

// heldAs returns the reason for which a slot may be held.
func (s slot) heldAs(c *claim) string {
	switch {
	case !s.mayHoldData():
		return ""
	case (s.name == slotMirror || s.name == slotReplica) && c.composition.style.conditionals():
		// A missing lookup or the author's edit counts as the platform's if the engine sees one of those with it.
		return anyValue
	}
	return reasonConsent
}

// resourceWant returns what is wanted of any resource, whether or not it is rendered.
func resourceWant(c *claim, s slot, owner string, allowedDeletions int) want {
	namespace := c.namespace
	if s.name == slotInner {
		namespace = platform
	}
	return want{allowedDeletions: allowedDeletions, heldAs: s.heldAs(c), facts: facts{
		"kind": s.kind, "namespace": when(s.kind == configMaps.Kind, namespace), "owner": owner, "id": c.id, "slot": s.name,
		"size": c.size, factExternalName: when(s.kind == widgets.Kind, externalName(c.id, s.name, s.external)),
	}}
}

// asLeftOut returns the want for a resource that, if it exists, has the values of some earlier render.
func (wanted want) asLeftOut() want {
	wanted.optional, wanted.leftOut = true, true
	for _, name := range []string{"size", "tier", "value", "note", slotStore, factExternalName} {
		wanted.facts[name] = anyValue
	}
	return wanted
}

func (w wants) addResource(c *claim, s slot, allowedDeletions int) {
	self, wanted := key("resource", c.id, s.name), resourceWant(c, s, key("composite", c.id), allowedDeletions)
	wanted.facts["tier"], wanted.facts["value"], wanted.facts["note"] = c.effectiveTier(), s.value, s.note
	if s.name == slotTop && c.composition.style.orders() && len(c.switches) == 0 && !c.restored {
		wanted.after = key("resource", c.id, slotBase)
	}
	w[self] = wanted
	if s.kind != leaves.Kind {
		return
	}
	wanted.facts[slotStore], wanted.facts["Ready"], wanted.facts["Synced"] = s.external, "True", "True"
	store := resourceWant(c, slot{name: slotStore, kind: widgets.Kind, external: s.external}, self, allowedDeletions)
	if s.external == "" {
		store = store.asLeftOut()
	}
	w[key("resource", c.id, slotStore)] = store
	w[key("resource", c.id, slotInner)] =
		resourceWant(c, slot{name: slotInner, kind: configMaps.Kind}, self, allowedDeletions)
}

func (w wants) addLeftOut(c *claim, s slot, allowedDeletions int) {
	w.addResource(c, s, allowedDeletions)
	names := []string{s.name}
	if s.kind == leaves.Kind {
		names = append(names, slotInner, slotStore)
	}
	for _, name := range names {
		k := key("resource", c.id, name)
		w[k] = w[k].asLeftOut()
	}
}
