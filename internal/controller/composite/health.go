package composite

import (
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/tenon-dev/tenon/internal/controller/ledger"
	"github.com/tenon-dev/tenon/internal/health"
	"github.com/tenon-dev/tenon/internal/resource"
)

// judgeHealth returns the condition Healthy, and notes when time alone could change it.
func (p *pass) judgeHealth(report *ledger.Report[handle], synced, ready resource.Condition, now time.Time) (verdict resource.Condition) {
	verdict, p.judgeAgainIn = p.memory.health.Judge(report.Tree(synced, ready, p.written), now)
	return verdict
}

// written reports whether this pass has created a target's object, or changed its spec.
func (p *pass) written(t *target) bool {
	before := p.observed[t.Ref.ID()]
	return before == nil || resource.Value(before.Object, "metadata", "generation") != resource.Value(t.Existing.Object, "metadata", "generation")
}

func (p *pass) announceHealth(before, after resource.Conditions) {
	if verdict := after.Get(resource.TypeHealthy); health.IsNews(before.Get(resource.TypeHealthy), verdict) {
		p.events.Event(p.xr.Unstructured, corev1.EventTypeWarning, verdict.Reason, verdict.Message)
	}
}
