package autoready

import (
	"context"
	"strings"

	"github.com/google/cel-go/cel"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/lru"

	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/pipeline/expr"
	"github.com/tenon-dev/tenon/internal/pipeline/patch"
	"github.com/tenon-dev/tenon/internal/pipeline/step"
)

// maxCachedRules is how many rules from the context one step keeps compiled.
const maxCachedRules = 64

var compiler = expr.NewCompiler(cel.Variable("object", cel.DynType))

// rules are the author's health checks, keyed group_version_kind.
type rules struct {
	inline map[string]*rule
	// from is the place of more in the context, or nil.
	from  *patch.Path
	cache *lru.Cache
}

// A rule that does not compile leaves its kind to the usual checks.
type rule struct {
	condition *expr.Condition
	err       error
}

func newRule(text string) *rule {
	condition, err := compiler.Compile(text)
	return &rule{condition: condition, err: err}
}

func compileRules(in *input, at *field.Path, report *step.Report) rules {
	out := rules{inline: map[string]*rule{}}
	for key, text := range in.Rules {
		out.inline[key] = newRule(text)
		if err := out.inline[key].err; err != nil {
			report.Warnf(at.Child("celHealthCheckCustomization").Key(key), "%v; resources of this kind get the usual checks",
				err)
		}
	}
	if in.RulesFrom != "" {
		from := patch.CompilePath(in.RulesFrom, at.Child("celHealthCheckCustomizationFrom"), report)
		out.from, out.cache = &from, lru.New(maxCachedRules)
	}
	return out
}

// find returns the rule for an object's kind, or nil.
func (r rules) find(live step.Object, state *step.State) *rule {
	if len(r.inline) == 0 && r.from == nil {
		return nil
	}
	gvk := object.RefTo(live).GVK()
	dotted := gvk.Group + "_" + gvk.Version + "_" + gvk.Kind
	keys := []string{dotted, strings.ReplaceAll(dotted, ".", "_")}
	for _, key := range keys {
		if found := r.inline[key]; found != nil {
			return found
		}
	}
	if r.from == nil {
		return nil
	}
	value, _, _ := r.from.Get(state.Context)
	texts, _ := value.(map[string]any)
	for _, key := range keys {
		if text, ok := texts[key].(string); ok {
			return r.cached(text)
		}
	}
	return nil
}

func (r rules) cached(text string) *rule {
	entry, _ := r.cache.Get(text)
	compiled, ok := entry.(*rule)
	if !ok {
		compiled = newRule(text)
		r.cache.Add(text, compiled)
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
