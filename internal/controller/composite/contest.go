package composite

import (
	"maps"
	"time"

	"github.com/tenon-dev/tenon/internal/pipeline/step"
)

// Another controller may insist on a field that the Composition also sets. The
// first freeRepairs of an object are made at once, and further ones at growing
// intervals, until it has been left alone for contestOver.
const (
	freeRepairs = 20
	contestOver = 2 * maxHold
)

// A contest counts the recent repairs of one object.
type contest struct {
	repairs int
	last    time.Time
}

func (c contest) next() time.Time {
	if c.repairs < freeRepairs {
		return time.Time{}
	}
	return c.last.Add(backoff(c.repairs - freeRepairs))
}

// mayRepair reports whether drift on an object is to be undone now, and counts
// the repair. Otherwise it asks for a pass when the repair is due.
func (m *memory) mayRepair(id string, now time.Time) bool {
	c := m.contests[id]
	if wait := c.next().Sub(now); wait > 0 {
		if m.repairIn == 0 || wait < m.repairIn {
			m.repairIn = wait
		}
		return false
	}
	if m.contests == nil {
		m.contests = map[string]contest{}
	}
	m.contests[id] = contest{repairs: c.repairs + 1, last: now}
	return true
}

func (m *memory) endContests(now time.Time) {
	m.repairIn = 0
	maps.DeleteFunc(m.contests, func(_ string, c contest) bool { return now.Sub(c.last) > contestOver })
}

// noteContests adds a warning for each resource that is being fought over.
func (p *pass) noteContests(state *step.State, targets []*target) {
	for _, t := range targets {
		if len(p.memory.contests) > 0 && p.memory.contests[t.Ref.ID()].repairs >= freeRepairs {
			state.Results = append(state.Results, step.Result{
				Warning: true,
				Message: "another writer keeps changing fields of " + t.Ref.String() + " that the Composition sets, so they are repaired at growing intervals: let only one of the two set them",
			})
		}
	}
}
