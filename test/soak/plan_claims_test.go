package soak

import (
	"cmp"
	"fmt"
	"slices"
)

// namesPerTeam is small, so that a new claim often takes a deleted one's name.
const namesPerTeam = 4

func claimName(n int) string { return fmt.Sprint("app", n) }

func allClaims(f *family) []*claim { return f.claims }

func liveClasses(f *family) []*class {
	return filter(f.classes, func(cl *class) bool { return !cl.deleted })
}

func claimClasses(f *family) []*class {
	return filter(liveClasses(f), func(cl *class) bool { return cl.parent != nil })
}

func (p *planner) createClaim() []step {
	f := pick(p.rand, filter(p.families, func(f *family) bool { return f.defined }))
	c := &claim{
		namespace: pick(p.rand, teams), name: claimName(p.rand.IntN(namesPerTeam)),
		born: p.round, foreground: p.oneIn(3), composition: pick(p.rand, f.compositions),
	}
	if cl := pick(p.rand, claimClasses(f)); cl != nil && !p.oneIn(3) {
		c.class, c.namespace, c.composition = cl, cl.namespace, cl.parent.composition
	}
	if slices.ContainsFunc(f.claims, func(o *claim) bool { return o.namespace == c.namespace && o.name == c.name }) {
		return nil
	}
	return p.addClaim(f, c)
}

// createClaimIn, unlike createClaim, always makes one.
func (p *planner) createClaimIn(namespace string) []step {
	f := pick(p.rand, filter(p.families, func(f *family) bool { return f.defined }))
	return p.addClaim(f,
		&claim{namespace: namespace, name: p.fresh("own"), born: p.round, composition: pick(p.rand, f.compositions)})
}

func (p *planner) addClaim(f *family, c *claim) []step {
	c.id = p.fresh("c")
	c.secret = when(!p.oneIn(4), c.name+"-"+f.claimKind().Plural)
	p.setValues(f, c)
	f.claims = append(f.claims, c)
	create := f.applyClaim(c)
	return []step{create.as(verbAwaitGone), create}
}

func (p *planner) setValues(f *family, c *claim) {
	c.size, c.tier, c.field = p.fresh("s"), p.maybe("t"), p.rand.IntN(f.fields+1)
	if p.oneIn(3) {
		c.extra, c.toggles = !c.extra, append(c.toggles, p.round)
	}
	if p.oneIn(2) {
		if c.replica != "" && (c.composition.style.conditionals() || p.recent(c.switches) > 0) {
			c.requests = append(c.requests, p.round)
		}
		c.replica = p.maybe("x")
	}
}

func (p *planner) editClaim() []step {
	f, c := pickIn(p, allClaims)
	if c == nil {
		return nil
	}
	p.setValues(f, c)
	return []step{f.applyClaim(c)}
}

func (p *planner) renameSecret() []step {
	f, c := pickIn(p, allClaims)
	if c == nil {
		return nil
	}
	c.secret = p.fresh(c.name + "-")
	return []step{f.applyClaim(c)}
}

func (p *planner) switchClaim() []step {
	f, c := pickIn(p, allClaims)
	if c == nil {
		return nil
	}
	to := pick(p.rand, without(f.compositions, c.composition))
	if c.class != nil {
		cl := pick(p.rand, filter(claimClasses(f), func(cl *class) bool {
			return cl != c.class && cl.namespace == c.namespace
		}))
		if cl == nil {
			return nil
		}
		c.class, to = cl, cl.parent.composition
	}
	if to == nil {
		return nil
	}
	c.composition, c.switches = to, append(c.switches, p.round)
	return []step{f.applyClaim(c)}
}

func (p *planner) deleteClaim() []step {
	f, c := pickIn(p, allClaims)
	if c == nil {
		return nil
	}
	f.claims = without(f.claims, c)
	return []step{f.applyClaim(c).as(verbDelete)}
}

func (p *planner) createClass() []step {
	f := pick(p.rand, filter(p.families, func(f *family) bool { return f.defined && f.offersClasses }))
	cl := &class{name: p.fresh("class"), tier: p.maybe("t")}
	if parent := pick(p.rand, filter(liveClasses(f), func(cl *class) bool { return cl.parent == nil })); parent != nil &&
		!p.oneIn(4) {
		cl.parent, cl.namespace = parent, pick(p.rand, teams[:3])
	} else {
		cl.composition, cl.archive = pick(p.rand, f.compositions), firstExternal
	}
	f.classes = append(f.classes, cl)
	return []step{f.applyClass(cl)}
}

func (p *planner) editClass() []step {
	f, cl := pickIn(p, liveClasses)
	if cl == nil {
		return nil
	}
	cl.tier, cl.override = p.maybe("t"), when(cl.parent == nil, p.maybe("o"))
	cl.archive = cmp.Or(cl.archive, when(cl.parent == nil, firstExternal))
	return []step{f.applyClass(cl)}
}

// deleteClass lets the class's claims bind first: it would take no new ones.
func (p *planner) deleteClass() []step {
	f, cl := pickIn(p, func(f *family) []*class {
		return filter(liveClasses(f), func(cl *class) bool {
			return !slices.ContainsFunc(claimClasses(f), func(child *class) bool { return child.parent == cl })
		})
	})
	if cl == nil {
		return nil
	}
	cl.deleted = true
	var steps []step
	for _, c := range f.users(cl) {
		steps = append(steps, step{Verb: verbAwaitLabel, Kind: f.composites(), Labels: map[string]string{
			"crossplane.io/claim-namespace": c.namespace, "crossplane.io/claim-name": c.name,
			"tenon.dev/claim-class": c.class.name,
		}, Name: c.id})
	}
	return append(steps, f.applyClass(cl).as(verbDelete))
}
