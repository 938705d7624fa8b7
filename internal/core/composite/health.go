package composite

import (
	"time"

	"github.com/tenon-dev/tenon/internal/core/health"
	"github.com/tenon-dev/tenon/internal/core/inventory"
	"github.com/tenon-dev/tenon/internal/core/object"
)

// evaluateHealth returns the condition Healthy, and notes when time alone could change it.
func (p *pass) evaluateHealth(report *inventory.Report, synced, ready object.Condition, now time.Time) (verdict object.Condition) {
	written := func(t *inventory.Desired) bool { return p.Memory.writtenSinceVerdict[t.Ref.ID()] }
	verdict, p.healthChangesIn = p.Memory.health.Evaluate(report.Tree(synced, ready, written), now)
	p.Memory.writtenSinceVerdict = nil
	return verdict
}

// noteWrites remembers the resources that this pass has created, or whose spec it has
// changed. The pass may end before it reports, and the next would see no change.
func (p *pass) noteWrites() {
	if p.observed == nil {
		return
	}
	generation := func(c *inventory.Observed) any { return object.Value(c.Object, "metadata", "generation") }
	for id, c := range p.inv.ByID {
		if before := p.observed[id]; before != nil && generation(before) == generation(c) {
			continue
		}
		if p.Memory.writtenSinceVerdict == nil {
			p.Memory.writtenSinceVerdict = map[string]bool{}
		}
		p.Memory.writtenSinceVerdict[id] = true
	}
}

func (p *pass) announceHealth(before, after object.Conditions) {
	if verdict := after.Get(object.TypeHealthy); health.NeedsEvent(before.Get(object.TypeHealthy), verdict) {
		p.out.Warn(p.xr.Unstructured, verdict.Reason, verdict.Message)
	}
}
