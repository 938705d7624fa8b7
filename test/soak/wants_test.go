package soak

import (
	"math"
	"strconv"
)

// wants returns every object that should exist. Any other is a leak.
func (m *model) wants() wants {
	w := wants{}
	w.addFixtures()
	if !m.lookupMissing {
		w[key(configMaps.Kind, platform, lookup)] = want{allowedDeletions: m.recent(m.lookupDeletions)}
	}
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
	if m.extended {
		w.addPackages(m)
		w.addConversions(m)
		w.addOperations(m)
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
