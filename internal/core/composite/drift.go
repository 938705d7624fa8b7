package composite

import (
	"maps"
	"time"

	"github.com/tenon-dev/tenon/internal/core/inventory"
	"github.com/tenon-dev/tenon/internal/pipeline/step"
)

// Another controller may insist on a field that the Composition also sets. The
// first freeRepairs of an object are made at once, and further ones at growing
// intervals, until it has been left alone for driftForgottenAfter.
const (
	freeRepairs         = 20
	driftForgottenAfter = 2 * maxHold
)

// A driftBackoff counts the recent repairs of one object.
type driftBackoff struct {
	count int
	last  time.Time
}

func (c driftBackoff) next() time.Time {
	if c.count < freeRepairs {
		return time.Time{}
	}
	return c.last.Add(backoff(c.count - freeRepairs))
}

// mayRepair reports whether drift on an object is to be undone now, and counts
// the repair. Otherwise it asks for a pass when the repair is due.
func (m *Memory) mayRepair(id string, now time.Time) bool {
	c := m.repairs[id]
	if wait := c.next().Sub(now); wait > 0 {
		if m.repairIn == 0 || wait < m.repairIn {
			m.repairIn = wait
		}
		return false
	}
	if m.repairs == nil {
		m.repairs = map[string]driftBackoff{}
	}
	m.repairs[id] = driftBackoff{count: c.count + 1, last: now}
	return true
}

func (m *Memory) forgetOldDrift(now time.Time) {
	m.repairIn = 0
	maps.DeleteFunc(m.repairs, func(_ string, c driftBackoff) bool { return now.Sub(c.last) > driftForgottenAfter })
}

// warnOfDrift adds a warning for each resource that is being fought over.
func (p *pass) warnOfDrift(state *step.State, targets []*inventory.Desired) {
	for _, t := range targets {
		if len(p.Memory.repairs) > 0 && p.Memory.repairs[t.Ref.ID()].count >= freeRepairs {
			state.Results = append(state.Results, step.Result{
				Warning: true,
				Message: "another writer keeps changing fields of " + t.Ref.String() +
					" that the Composition sets, so they are repaired at growing intervals: let only one of the two set them",
			})
		}
	}
}
