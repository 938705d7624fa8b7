package composite

import (
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/tenon-dev/tenon/internal/core/health"
	"github.com/tenon-dev/tenon/internal/core/ledger"
	"github.com/tenon-dev/tenon/internal/core/object"
)

// judgeHealth returns the condition Healthy, and notes when time alone could change it.
func (p *pass) judgeHealth(report *ledger.Report[handle], synced, ready object.Condition, now time.Time) (verdict object.Condition) {
	written := func(t *target) bool { return p.memory.unjudged[t.Ref.ID()] }
	verdict, p.judgeAgainIn = p.memory.health.Judge(report.Tree(synced, ready, written), now)
	p.memory.unjudged = nil
	return verdict
}

// noteWrites remembers the resources that this pass has created, or whose spec it has
// changed. The pass may end before it reports, and the next would see no change.
func (p *pass) noteWrites() {
	if p.observed == nil {
		return
	}
	generation := func(c *child) any { return object.Value(c.Object, "metadata", "generation") }
	for id, c := range p.ledger.Children {
		if before := p.observed[id]; before != nil && generation(before) == generation(c) {
			continue
		}
		if p.memory.unjudged == nil {
			p.memory.unjudged = map[string]bool{}
		}
		p.memory.unjudged[id] = true
	}
}

func (p *pass) announceHealth(before, after object.Conditions) {
	if verdict := after.Get(object.TypeHealthy); health.IsNews(before.Get(object.TypeHealthy), verdict) {
		p.events.Event(p.xr.Unstructured, corev1.EventTypeWarning, verdict.Reason, verdict.Message)
	}
}
