package inventory

import (
	"slices"

	"github.com/tenon-dev/tenon/internal/core/health"
	"github.com/tenon-dev/tenon/internal/core/object"
)

// Tree returns what the composite's health is judged on. written tells the targets
// whose objects this pass has created or edited.
func (r *Report) Tree(synced, ready object.Condition, written func(*Desired) bool) health.Composite {
	c := health.Composite{
		Generation: r.Composite.GetGeneration(),
		Was:        object.ConditionsOf(r.Composite.Object).Get(object.TypeHealthy),
		Synced:     synced,
		Ready:      ready,
		Resources:  make([]health.Resource, len(r.Targets)),
		Summarize:  r.summarizeHealth,
	}
	for i, t := range r.Targets {
		res := &c.Resources[i]
		res.Name, res.Ref = t.Name, t.Ref
		res.Cause, res.Unready = t.Unready()
		if t.Existing != nil {
			res.Object, res.Composes, res.Written = t.Existing.Object, t.Existing.Composes(), written(t)
		}
	}
	if r.State == nil {
		return c
	}
	// Ready does not always wait for a resource that a step withholds.
	for _, f := range r.withheld() {
		c.Resources = append(c.Resources, health.Resource{Name: f.name, Unready: true, Cause: f.cause})
	}
	return c
}

func (r *Report) summarizeHealth(heading string, found []health.Finding) string {
	findings := make([]finding, len(found))
	for i, f := range found {
		findings[i] = finding{name: f.Name, ref: f.Ref, cause: r.Secrets.Quote(f.Message, f.Object)}
	}
	return r.summarize(heading, findings)
}

// nestedBehind reports whether a composed claim or composite has yet to take its spec.
func (r *Report) nestedBehind() bool {
	return slices.ContainsFunc(r.Targets, func(t *Desired) bool {
		return t.Existing != nil && t.Existing.Composes() && health.Outdated(t.Existing.Object)
	})
}
