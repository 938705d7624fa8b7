package deletion

import (
	"maps"
	"math"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/tenon-dev/tenon/internal/core/object"
)

// A Plan says what becomes of the members that are leaving. Each is in one list.
type Plan struct {
	// Protected stay until their protection is lifted.
	Protected []Member
	// Kept stay for the sake of another member.
	Kept []Kept
	// Release lose their ties to the composite, in this order.
	Release []Member
	// Waves are deleted. Only the first may be now: once something of it is gone,
	// a new Plan says what follows.
	Waves [][]Member
}

// Kept is a member that cannot go yet.
type Kept struct {
	Member
	// For is the protected or withheld member that needs it.
	For Member
}

// Teardown plans the deletion of a whole composite. While a resource is
// protected nothing goes, so that a delete by mistake leaves all in working order.
func (inv Inventory) Teardown() Plan {
	plan := inv.Prune()
	if len(plan.Protected) == 0 {
		return plan
	}
	held := Plan{Protected: plan.Protected}
	for _, m := range inv.Members {
		if m.policy() != Protect {
			held.Kept = append(held.Kept, Kept{m, plan.Protected[0]})
		}
	}
	return held
}

// Prune plans the end of the members that are no longer desired. It takes the
// desired ones to be updated already, so they hold nothing back.
func (inv Inventory) Prune() Plan {
	order, byID := maps.Clone(inv.Order), map[string]Member{}
	for _, m := range inv.Members {
		byID[m.Ref.ID()] = m
		if m.Desired != nil {
			delete(order, m.Ref.ID())
		}
	}
	needed, homes := inv.needed(order), inv.containers(Orphan)

	var plan Plan
	var going []Member
	for _, m := range inv.Members {
		switch id, policy := m.Ref.ID(), m.policy(); {
		case !m.leaving():
		case policy == Protect:
			plan.Protected = append(plan.Protected, m)
		case object.IsDeleting(m.Object):
			going = append(going, m)
		case homes[id] != "":
			// Before its orphans, which a restart would not remember.
			plan.Release = slices.Insert(plan.Release, 0, m)
		case policy == Orphan || m.Shared:
			plan.Release = append(plan.Release, m)
		case needed[id] != "":
			plan.Kept = append(plan.Kept, Kept{m, byID[needed[id]]})
		default:
			going = append(going, m)
		}
	}
	plan.Waves = schedule(going, order)
	return plan
}

// needed returns the objects that a member which stays cannot do without, each
// with that member, by ID.
func (inv Inventory) needed(order Order) map[string]string {
	needs := Order{}
	maps.Copy(needs, order)
	add := func(id, needed string) { needs[id] = append(slices.Clip(needs[id]), needed) }
	for container, content := range inv.containers(Protect) {
		add(content, container)
	}
	leaving := sets.New(inv.ids(Member.leaving)...)
	for _, m := range inv.Members {
		if user := m.User.ID(); leaving.Has(user) {
			add(user, m.Ref.ID())
		}
	}
	return needs.reach(inv.ids(func(m Member) bool { return m.Withheld || m.policy() == Protect }))
}

// schedule sorts members into waves.
func schedule(going []Member, order Order) [][]Member {
	ids := sets.New[string]()
	for _, m := range going {
		ids.Insert(m.Ref.ID())
	}
	// Objects that are gone count for the wave, but are not waited for.
	wave, dependents := order.waves(), order.among(ids).waves()

	// No wave waits for a member that is in no order, or that a Usage holds: it
	// may be unable to go before a member of a later one.
	current := math.MaxInt
	for _, m := range going {
		if n, ordered := wave[m.Ref.ID()]; ordered && dependents[m.Ref.ID()] == 0 && !m.inUse() {
			current = min(current, n)
		}
	}
	turn := func(id string) int {
		if dependents[id] == 0 && wave[id] <= current {
			return -1
		}
		return wave[id]
	}

	byTurn := map[int][]Member{}
	for _, m := range going {
		if !IsUsage(m.Ref) {
			n := turn(m.Ref.ID())
			byTurn[n] = append(byTurn[n], m)
		}
	}
	// A Usage follows its user: one whose user is not going protects nothing.
	for _, m := range going {
		if IsUsage(m.Ref) {
			n := -1
			if ids.Has(m.User.ID()) {
				n = turn(m.User.ID())
			}
			byTurn[n] = append(byTurn[n], m)
		}
	}
	var waves [][]Member
	for _, n := range slices.Sorted(maps.Keys(byTurn)) {
		waves = append(waves, byTurn[n])
	}
	return waves
}
