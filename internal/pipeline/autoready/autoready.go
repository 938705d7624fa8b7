// Package autoready is function-auto-ready: the step that decides the readiness
// of the resources that earlier steps left undecided.
package autoready

import (
	"context"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/lru"

	"github.com/tenon-dev/tenon/internal/core/health"
	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/pipeline/patch"
	"github.com/tenon-dev/tenon/internal/pipeline/step"
)

type input struct {
	step.InputHeader
	TTL       string            `json:"ttl"`
	Rules     map[string]string `json:"celHealthCheckCustomization"`
	RulesFrom string            `json:"celHealthCheckCustomizationFrom"`
}

type autoReady struct {
	ttl time.Duration
	// inline holds the author's health checks, keyed group_version_kind.
	inline map[string]*rule
	// from is the place of more in the context, or nil.
	from  *patch.Path
	cache *lru.Cache
}

// Compile compiles the step's input, which is optional.
func Compile(raw []byte, at *field.Path, report *step.Report) step.Step {
	in := &input{}
	if len(raw) > 0 && !step.DecodeInput(raw, in, at, report) {
		return &autoReady{}
	}
	a := &autoReady{ttl: step.CompileTTL(in.TTL, at.Child("ttl"), report), inline: map[string]*rule{}}
	for key, text := range in.Rules {
		if a.inline[key] = newRule(text); a.inline[key].err != nil {
			report.Warnf(at.Child("celHealthCheckCustomization").Key(key),
				"%v; resources of this kind get the usual checks", a.inline[key].err)
		}
	}
	if in.RulesFrom != "" {
		from := patch.CompilePath(in.RulesFrom, at.Child("celHealthCheckCustomizationFrom"), report)
		a.from, a.cache = &from, lru.New(maxCachedRules)
	}
	return a
}

// Run implements step.Step.
func (a *autoReady) Run(ctx context.Context, req *step.Request, state *step.State) error {
	state.RenderAgain(a.ttl)
	for _, name := range slices.Sorted(maps.Keys(state.Resources)) {
		r, live := state.Resources[name], req.Resources[name]
		if live == nil || r.Readiness != step.ReadinessUnspecified || r.Err != nil {
			continue
		}
		if rule := a.find(live, state); rule != nil {
			err := rule.decide(ctx, r, live)
			if err == nil {
				continue
			}
			state.Warn("resource %q: the CEL health check %v", name, err)
		}
		Check(r, live)
	}
	return ctx.Err()
}

// Check marks r ready if its live object passes the default checks, and otherwise gives it
// a reason. It never marks r unready, so that a later step can still decide.
func Check(r *step.Resource, live step.Object) {
	kindCheck := health.CheckFor(live)
	known, waiting := kindCheck != nil, ""
	if known {
		waiting = kindCheck(live)
	}
	ready := object.ConditionOf(live, object.TypeReady).Status
	switch {
	case known && waiting == "", ready == object.True:
		r.Readiness, r.Reason = step.Ready, ""
	case r.Reason != "" && r.Reason != health.WaitingForReady:
		// An earlier step's check is the one that the author chose, unless it is the default.
	case known:
		r.Reason = waiting
	case ready != object.False && object.ConditionOf(live, object.TypeSynced).Status != object.False:
		// A false condition says more, and the engine quotes it.
		r.Reason = health.WaitingForReady
	}
}
