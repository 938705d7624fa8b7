package soak

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"
)

// roundLength is the number of operations between two audits.
const roundLength = 200

// An operation is one thing that a user does.
type operation struct {
	Kind  string
	Steps []step
}

// A planner changes a model at random. Its seed is all that it depends on.
type planner struct {
	model
	rand *rand.Rand
	// upcoming is what remains of the last shuffle of enabled.
	enabled, upcoming []operationKind
	outcomes          []outcome
	serial            int
	// planned counts operations, and cascaded is that count at the last cascade.
	planned, cascaded int
}

// The plan of an operationKind returns no steps, and changes nothing,
// while the model has nothing that it could apply to.
type operationKind struct {
	kind   string
	weight int
	plan   func(*planner) []step
}

// The kinds are drawn from a shuffled list in which each appears as often as its weight
// says. Unlike independent draws, that gives even a short run every kind, as long as all
// the weights add up to no more than roundLength.
var operationKinds = []operationKind{
	{"claim: create", 28, (*planner).createClaim},
	{"claim: edit", 33, (*planner).editClaim},
	{"claim: rename its Secret", 6, (*planner).renameSecret},
	{"claim: switch class or Composition", 7, (*planner).switchClaim},
	{"claim: delete", 21, (*planner).deleteClaim},
	{"class: create", 7, (*planner).createClass},
	{"class: edit", 6, (*planner).editClass},
	{"class: delete", 3, (*planner).deleteClass},
	{"Composition: create", 1, (*planner).createComposition},
	{"Composition: add a resource", 5, (*planner).addResource},
	{"Composition: change a resource", 4, (*planner).changeResource},
	{"Composition: remove a resource", 5, (*planner).removeResource},
	{"Composition: go back", 2, (*planner).revertComposition},
	{"Composition: delete", 1, (*planner).deleteComposition},
	{"XRD: edit", 3, (*planner).editXRD},
	{"XRD: delete, refused", 1, (*planner).deleteXRDInUse},
	{"XRD: delete, cascading", 1, (*planner).cascadeXRD},
	{"XRD: create again", 1, (*planner).recreateXRD},
	{"Instance: create", 4, (*planner).createInstance},
	{"Instance: edit", 4, (*planner).editInstance},
	{"Instance: delete", 4, (*planner).deleteInstance},
	{"Binding: create", 6, (*planner).createBinding},
	{"Binding: edit", 3, (*planner).editBinding},
	{"Binding: delete", 3, (*planner).deleteBinding},
}

// dataOperationKinds put data at risk. They may wait for the engine, or stop it.
var dataOperationKinds = []operationKind{
	{"data: drop a resource", 1, (*planner).dropData},
	{"data: rename a resource", 1, (*planner).renameData},
	{"data: change an external name", 1, (*planner).replaceData},
	{"data: drop through a class", 1, (*planner).dropThroughClass},
	{"data: replace through a class", 1, (*planner).replaceThroughClass},
	{"data: drop through a parent", 1, (*planner).dropThroughParent},
	{"data: replace through a parent", 1, (*planner).replaceThroughParent},
	{"data: consent on a Composition", 1, (*planner).consentOnComposition},
	{"data: consent on a claim", 1, (*planner).consentOnClaim},
	{"data: drop or replace on request", 1, (*planner).requestLoss},
	{"data: flap the lookup", 4, (*planner).flapLookup},
	{"data: flap readiness", 2, (*planner).flapReadiness},
	{"data: restore claims", 1, (*planner).restoreClaims},
}

// extensionOperationKinds need the model to be extended.
var extensionOperationKinds = []operationKind{
	{"package: upgrade the Provider", 1, func(p *planner) []step { return p.upgrade(&p.provider) }},
	{"package: roll the Provider back", 1, func(p *planner) []step { return p.rollBack(&p.provider) }},
	{"package: upgrade the Configuration", 1, func(p *planner) []step { return p.upgrade(&p.configuration) }},
	{"package: roll the Configuration back", 1, func(p *planner) []step { return p.rollBack(&p.configuration) }},
	{"package: create a claim", 1, (*planner).createBundle},
	{"package: delete a claim", 1, (*planner).deleteBundle},
	{"conversion: create a claim", 2, (*planner).createCache},
	{"conversion: edit a claim", 3, (*planner).editCache},
	{"conversion: set a field that v1 lacks", 1, (*planner).noteCache},
	{"conversion: delete a claim", 2, (*planner).deleteCache},
	{"conversion: move the referenceable version", 1, (*planner).moveReferenceable},
	{"Operation: call a function", 2, (*planner).callFunction},
	{"Operation: wait for a resource", 1, (*planner).startWaiting},
	{"Operation: end the wait", 1, (*planner).endWaiting},
	{"Operation: run an action", 1, (*planner).runAction},
	{"Operation: change what is watched", 1, (*planner).changeWatched},
	{"Operation: start the schedule", 1, (*planner).startSchedule},
}

var allOperationKinds = slices.Concat(operationKinds, dataOperationKinds, extensionOperationKinds)

// newPlanner also returns the steps that make its first model.
func newPlanner(seed uint64) (*planner, []step) {
	p := &planner{rand: rand.New(rand.NewPCG(seed, 0)), enabled: operationKinds}
	p.families = []*family{{kind: "Alpha", offersClasses: true}, {kind: "Beta", offersClasses: true}, {kind: "Gamma"}}
	steps := []step{applyLookup()}
	for _, f := range p.families {
		f.defined = true
		steps = append(steps, f.applyXRD(object{}))
	}
	for i := range 2 * len(p.families) {
		steps = append(steps, p.newComposition(p.families[i%len(p.families)], styles[i%len(styles)])...)
	}
	for _, c := range []operationKind{
		{weight: 10, plan: (*planner).createClass},
		{weight: 15, plan: (*planner).createClaim},
		{weight: 4, plan: (*planner).createInstance},
		{weight: 4, plan: (*planner).createBinding},
	} {
		for range c.weight {
			steps = append(steps, c.plan(p)...)
		}
	}
	return p, steps
}

// next plans the first upcoming kind that applies. The others keep their place.
func (p *planner) next() operation {
	for i := 0; ; i++ {
		if i == len(p.upcoming) {
			// Kinds that seldom apply would otherwise pile up.
			p.upcoming = p.upcoming[max(0, i-roundLength):]
			i = len(p.upcoming)
			p.upcoming = append(p.upcoming, shuffled(p.rand, p.enabled, func(c operationKind) int { return c.weight })...)
		}
		c := p.upcoming[i]
		if steps := c.plan(p); len(steps) > 0 {
			p.upcoming = slices.Delete(p.upcoming, i, i+1)
			p.planned++
			return operation{Kind: c.kind, Steps: steps}
		}
	}
}

func shuffled[T any](r *rand.Rand, kinds []T, weight func(T) int) []T {
	var upcoming []T
	for _, k := range kinds {
		upcoming = append(upcoming, slices.Repeat([]T{k}, weight(k))...)
	}
	r.Shuffle(len(upcoming), func(i, j int) { upcoming[i], upcoming[j] = upcoming[j], upcoming[i] })
	return upcoming
}

// pick returns the zero value if there is nothing to pick.
func pick[T any](r *rand.Rand, from []T) (picked T) {
	if len(from) == 0 {
		return picked
	}
	return from[r.IntN(len(from))]
}

// pickIn picks among the members of all families.
func pickIn[T any](p *planner, members func(*family) []*T) (*family, *T) {
	f := pick(p.rand, filter(p.families, func(f *family) bool { return len(members(f)) > 0 }))
	if f == nil {
		return nil, nil
	}
	return f, pick(p.rand, members(f))
}

func (p *planner) oneIn(n int) bool { return p.rand.IntN(n) == 0 }

// fresh returns a value that has never been used, so a stale one never passes.
func (p *planner) fresh(prefix string) string {
	p.serial++
	return fmt.Sprint(prefix, p.serial)
}

func (p *planner) maybe(prefix string) string { return when(p.oneIn(2), p.fresh(prefix)) }

// planAlone plans as TestSoak does, with no cluster.
func planAlone(seed uint64, count int, each func(*planner, operation)) {
	p, first := newPlanner(seed)
	p.round++
	each(p, operation{Steps: append(first, p.extend("registry.invalid", "function.invalid:1")...)})
	p.enabled = allOperationKinds
	p.round++
	for i := range count {
		each(p, p.next())
		if (i+1)%roundLength == 0 {
			each(p, operation{Steps: p.endRound()})
			p.round++
		}
	}
}

// The cost of an operation and of an audit depends on the model's size, so a run would slow down if that grew.
func TestModelStaysSmall(t *testing.T) {
	const most = 3000
	planAlone(1, 20000, func(p *planner, o operation) {
		if o.Kind != "" {
			return
		}
		if n := len(p.wants()) + len(p.upcoming); n > most {
			t.Fatalf("after %d operations the planner has %d objects and upcoming operations", p.planned, n)
		}
	})
}

func TestPlanDependsOnTheSeedAlone(t *testing.T) {
	plan := func(seed uint64) (operations []operation) {
		planAlone(seed, 3*roundLength, func(_ *planner, o operation) { operations = append(operations, o) })
		return operations
	}
	one := plan(1)
	if !reflect.DeepEqual(one, plan(1)) {
		t.Error("one seed gave two plans")
	}
	if reflect.DeepEqual(one, plan(2)) {
		t.Error("two seeds gave one plan")
	}
	requireKinds := func(kinds []operationKind, operations []operation) {
		for _, c := range kinds {
			if !slices.ContainsFunc(operations, func(o operation) bool { return o.Kind == c.kind }) {
				t.Errorf("the first %d operations lack %q", len(operations)-1, c.kind)
			}
		}
	}
	requireKinds(operationKinds, one)
	// The soak of make test has one round.
	requireKinds(slices.Concat(dataOperationKinds, extensionOperationKinds), one[:1+roundLength])
}
