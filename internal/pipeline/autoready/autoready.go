// Package autoready is function-auto-ready: the step that decides the readiness
// of the resources that earlier steps left undecided.
package autoready

import (
	"context"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/tenon-dev/tenon/internal/core/health"
	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/pipeline/patch"
	"github.com/tenon-dev/tenon/internal/pipeline/protocol"
	"github.com/tenon-dev/tenon/internal/pipeline/step"
)

type input struct {
	protocol.Header
	TTL       string            `json:"ttl"`
	Rules     map[string]string `json:"celHealthCheckCustomization"`
	RulesFrom string            `json:"celHealthCheckCustomizationFrom"`
}

type autoReady struct {
	ttl   time.Duration
	rules rules
}

// Compile compiles the step's input, which is optional.
func Compile(raw []byte, at *field.Path, report *step.Report) step.Step {
	in := &input{}
	if len(raw) > 0 && !patch.DecodeInput(raw, in, at, report) {
		return &autoReady{}
	}
	return &autoReady{ttl: protocol.CompileTTL(in.TTL, at.Child("ttl"), report), rules: compileRules(in, at, report)}
}

// Run implements step.Step.
func (a *autoReady) Run(ctx context.Context, req *step.Request, state *step.State) error {
	protocol.RenderAgain(state, a.ttl)
	for _, name := range slices.Sorted(maps.Keys(state.Resources)) {
		r, live := state.Resources[name], req.Resources[name]
		if live == nil || r.Readiness != step.ReadinessUnspecified || r.Err != nil {
			continue
		}
		if rule := a.rules.find(live, state); rule != nil {
			err := rule.decide(ctx, r, live)
			if err == nil {
				continue
			}
			state.Warn("resource %q: the CEL health check %v", name, err)
		}
		check(r, live)
	}
	return ctx.Err()
}

// check never marks a resource unready, so that a later step can still decide.
func check(r *step.Resource, live step.Object) {
	conditions := object.ConditionsOf(live)
	kindCheck, known := checks[kind{object.String(live, "apiVersion"), object.String(live, "kind")}]
	var waiting string
	if known {
		waiting = kindCheck(live)
	}
	ready := conditions.Get(object.TypeReady).Status
	switch {
	case known && waiting == "", ready == object.True:
		r.Readiness, r.Reason = step.Ready, ""
	case r.Reason != "" && r.Reason != health.WaitingForReady:
		// An earlier step's check is the one that the author chose, unless it is the default.
	case known:
		r.Reason = waiting
	case ready != object.False && conditions.Get(object.TypeSynced).Status != object.False:
		// A false condition says more, and the engine quotes it.
		r.Reason = health.WaitingForReady
	}
}
