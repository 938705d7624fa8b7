package soak

import (
	"math"
	"slices"
	"strconv"
	"strings"
)

// wants returns every object that should exist. Any other is a leak.
func (m *model) wants() wants {
	w := wants{}
	w.addFixtures()
	for _, f := range m.families {
		for _, c := range f.compositions {
			w.addComposition(c.name, len(c.editions), c.current)
		}
		if !f.defined {
			continue
		}
		w.addDefinition(f, m.recent(f.deletions))
		for _, cl := range f.classes {
			w.addClass(f, cl)
		}
		for _, c := range f.claims {
			w.addClaim(m, f, c)
		}
	}
	for _, i := range m.instances {
		w.addInstance(m, i)
	}
	return w
}

func (w wants) addFixtures() {
	xrd := key(xrds.Kind, leaves.crdName())
	w[key(crds.Kind, widgets.crdName())] = want{}
	w[xrd] = want{facts: facts{"Established": "True"}}
	w[key(crds.Kind, leaves.crdName())] = want{facts: facts{"owner": xrd}}
	w.addRoles(leaves.crdName(), 0)
	w.addComposition(leafComposition, 1, 0)
	w[key(secrets.Kind, platform, brokerName)] = want{facts: facts{"username": brokerName, "password": brokerPassword}}
	w[key(brokerInstance, bystander)] = want{facts: facts{"plan": "quick-small", "size": "s0"}}
	for _, namespace := range []string{platform, teams[0]} {
		w[key(configMaps.Kind, namespace, bystander)] = want{facts: facts{"value": bystander}}
		w[key(secrets.Kind, namespace, bystander)] = want{facts: facts{"value": bystander}}
	}
	w[key(widgets.Kind, bystander)] = want{facts: facts{"value": bystander}}
}

func (w wants) addComposition(name string, editions, current int) {
	owner := key(compositions.Kind, name)
	w[owner] = want{facts: facts{"Valid": "True"}}
	for e := range editions {
		w[revisionKey(name, strconv.Itoa(e))] = want{facts: facts{"owner": owner}, optional: e != current}
	}
}

func revisionKey(composition, edition string) string { return key("revision", composition, edition) }

func (w wants) addDefinition(f *family, allowedDeletions int) {
	xrd := key(xrds.Kind, f.composites().crdName())
	w[xrd] = want{
		allowedDeletions: allowedDeletions,
		facts:            facts{"Established": "True", "Offered": "True", "in use": when(len(f.claims) > 0, "true")},
	}
	w.addRoles(f.composites().crdName(), allowedDeletions)
	for _, k := range f.kinds() {
		w[key(crds.Kind, k.crdName())] = want{
			allowedDeletions: allowedDeletions, facts: facts{"owner": xrd, "edition": strconv.Itoa(f.edition)},
		}
	}
}

// addRoles leaves what they grant to the engine to show, by working under them.
func (w wants) addRoles(xrd string, allowedDeletions int) {
	for product, audiences := range map[string][]string{
		"tenon": {"engine", "view", "edit", "admin"}, "crossplane": {"crossplane", "view", "edit", "browse"},
	} {
		for _, audience := range audiences {
			name := product + ":composite:" + xrd + ":aggregate-to-" + audience
			w[key(roles.Kind, name)] = want{
				allowedDeletions: allowedDeletions, optional: audience != "engine",
				facts: facts{"owner": when(product == "crossplane", key(xrds.Kind, xrd))},
			}
		}
	}
}

func (w wants) addClass(f *family, cl *class) {
	users := len(f.users(cl))
	if cl.deleted && users == 0 {
		return
	}
	w[key(f.kindOf(cl).Kind, cl.namespace, cl.name)] = want{
		facts: facts{"claims": strconv.Itoa(users), "deleting": when(cl.deleted, "true")},
	}
}

func (w wants) addClaim(m *model, f *family, c *claim) {
	self, composite := key("claim", c.id), key("composite", c.id)
	w[self] = want{
		facts: facts{"Ready": "True", "Synced": "True", "Healthy": "True", "composite": composite, "status": c.size},
	}

	var resources []string
	for _, s := range c.composition.slots() {
		if s.name != slotExtra || c.extra {
			resources = append(resources, w.addResource(c, s, m.allowedDeletions(f, c, s)))
		}
	}
	slices.Sort(resources)
	w[composite] = want{facts: facts{
		"Ready": "True", "Synced": "True", "Healthy": "True", "status": c.size,
		"id": c.id, "size": c.size, "tier": c.effectiveTier(), "extra": strconv.FormatBool(c.extra),
		fieldName(c.field): when(c.field > 0, c.size),
		"claim":            self,
		"revision":         revisionKey(c.composition.name, strconv.Itoa(c.composition.current)),
		"resources":        strings.Join(resources, " "),
	}}

	size := when(!f.restrictedKeys, c.size)
	w[key("secret", c.id, platform)] = want{facts: facts{"owner": composite, "id": c.id, "size": size}}
	if c.secret != "" {
		w[key("secret", c.id, c.namespace, c.secret)] = want{facts: facts{"owner": self, "id": c.id, "size": size}}
	}
}

// allowedDeletions counts the edits that may have taken a slot from a claim for a while.
// The engine sees each kind of object at its own pace, so an edit counts even if
// no state of the model had it hit this claim.
func (m *model) allowedDeletions(f *family, c *claim, s slot) int {
	if s.name == slotBase || s.name == slotTop {
		return 0
	}
	switches := m.recent(c.switches)
	if s.name == slotExtra {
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

func (w wants) addResource(c *claim, s slot, allowedDeletions int) (self string) {
	self = key("resource", c.id, s.name)
	ordered := s.name == slotTop && c.composition.style.orders() && len(c.switches) == 0
	w[self] = want{allowedDeletions: allowedDeletions, after: when(ordered, key("resource", c.id, slotBase)), facts: facts{
		"kind": s.kind, "namespace": when(s.kind == configMaps.Kind, c.namespace), "owner": key("composite", c.id),
		"id": c.id, "slot": s.name, "size": c.size, "tier": c.effectiveTier(), "value": s.value, "note": s.note,
	}}
	if s.kind == leaves.Kind {
		w[self+innerSuffix] = want{allowedDeletions: allowedDeletions, facts: facts{
			"kind": configMaps.Kind, "namespace": platform, "owner": self, "id": c.id, "slot": s.name + innerSuffix,
			"size": c.size,
		}}
	}
	return self
}

func (w wants) addInstance(m *model, i *instance) {
	held := key(brokerInstance, i.name)
	w[key(instances.Kind, i.namespace, i.name)] = want{facts: facts{"Ready": "True", "instance": held}}
	w[held] = want{reordered: i.edited, facts: facts{"plan": i.service + "-" + i.plan, "size": i.size}}
	for _, b := range i.bindings {
		self, credentials := key(bindings.Kind, i.namespace, b.name), want{facts: facts{"owner": held, "role": b.role}}
		// Each kill may lose credentials that are given only once, and so cost a binding.
		if b.changed == m.round {
			credentials.allowedDeletions = math.MaxInt
		}
		w[key(brokerBinding, b.name)] = credentials
		w[self] = want{facts: facts{"Ready": "True"}}
		w[key("vault", self)] = want{facts: facts{"owner": self}}
		w[key(secrets.Kind, i.namespace, b.name)] = want{
			facts: facts{"owner": self, "binding": key(brokerBinding, b.name), "host": serviceHost},
		}
		w[key(services.Kind, i.namespace, b.name)] = want{facts: facts{"owner": self, "externalName": serviceHost}}
	}
}
