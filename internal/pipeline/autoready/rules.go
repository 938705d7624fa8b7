package autoready

import (
	"context"
	"strings"

	"github.com/google/cel-go/cel"

	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/pipeline/expr"
	"github.com/tenon-dev/tenon/internal/pipeline/step"
)

// maxCachedRules is how many rules from the context one step keeps compiled.
const maxCachedRules = 64

var compiler = expr.NewCompiler(cel.Variable("object", cel.DynType))

// A rule that does not compile leaves its kind to the usual checks.
type rule struct {
	condition *expr.Condition
	err       error
}

func newRule(text string) *rule {
	condition, err := compiler.Compile(text)
	return &rule{condition: condition, err: err}
}

// find returns the rule for an object's kind, or nil.
func (a *autoReady) find(live step.Object, state *step.State) *rule {
	if len(a.inline) == 0 && a.from == nil {
		return nil
	}
	gvk := object.RefTo(live).GVK()
	dotted := gvk.Group + "_" + gvk.Version + "_" + gvk.Kind
	keys := []string{dotted, strings.ReplaceAll(dotted, ".", "_")}
	for _, key := range keys {
		if found := a.inline[key]; found != nil {
			return found
		}
	}
	if a.from == nil {
		return nil
	}
	value, _, _ := a.from.Get(state.Context)
	texts, _ := value.(map[string]any)
	for _, key := range keys {
		if text, ok := texts[key].(string); ok {
			return a.cached(text)
		}
	}
	return nil
}

func (a *autoReady) cached(text string) *rule {
	entry, _ := a.cache.Get(text)
	compiled, ok := entry.(*rule)
	if !ok {
		compiled = newRule(text)
		a.cache.Add(text, compiled)
	}
	return compiled
}

// decide leaves desired as it is after an error.
func (r *rule) decide(ctx context.Context, desired *step.Resource, live step.Object) error {
	if r.err != nil {
		return r.err
	}
	holds, err := r.condition.Holds(ctx, map[string]any{"object": object.WithFloats(live)})
	switch {
	case err != nil:
	case holds:
		desired.Readiness, desired.Reason = step.Ready, ""
	default:
		desired.Readiness, desired.Reason = step.Unready, "waiting for its CEL health check to pass"
	}
	return err
}
