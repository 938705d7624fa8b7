package render

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/pkg/errors"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/tenon-dev/tenon/internal/compose/step"
	"github.com/tenon-dev/tenon/internal/resource"
	"github.com/tenon-dev/tenon/internal/schema"
)

// maxDetailed is how many resources a message explains. It names them all.
const maxDetailed = 10

// report gives the composite the status that the engine would.
func (p *pass) report(state *step.State, targets []*target) error {
	status := p.fitted(state, "status", resource.AuthorStatus(state.Composite.Object))
	if err := p.checkStatus(status); err != nil {
		return err
	}
	synced, ready := syncedCondition(state, targets, p.out.Pruned), readyCondition(state, targets)
	if synced.Status != resource.True && ready.Status == resource.True {
		ready = resource.Unready(resource.ReasonCreating, "")
	}
	conditions := append(resource.Conditions{synced, ready}, p.customConditions(status, state)...)
	p.setStatus(status, conditions)
	return nil
}

func (p *pass) reportFailure(err error) {
	conditions := resource.Conditions{resource.Unsynced(err.Error()), resource.Unready(resource.ReasonCreating, "")}
	p.setStatus(resource.AuthorStatus(p.xr.Object), conditions)
}

func (p *pass) setStatus(status map[string]any, conditions resource.Conditions) {
	for i, c := range conditions {
		c.Message = p.secrets.redact(c.Message)
		conditions[i] = c.At(p.xr.GetGeneration())
	}
	before := resource.ConditionsOf(p.xr.Object).Only(func(t string) bool { return conditions.Get(t).Type != "" })
	status[resource.FieldConditions] = before.With(now(), conditions...).Value()
	if published := resource.Value(p.xr.Object, "status", resource.FieldConnectionDetails); published != nil {
		status[resource.FieldConnectionDetails] = published
	}
	p.xr.Object["status"] = status
}

// checkStatus says why the XRD's schema would refuse a status.
func (p *pass) checkStatus(status map[string]any) error {
	if p.kind == nil || p.options.SkipValidation || len(status) == 0 {
		return nil
	}
	shape := p.kind.Schema.Properties["status"]
	var problems []string
	for _, e := range validation.ValidateCustomResource(field.NewPath("status"), status, validation.NewSchemaValidatorFromOpenAPI(shape.ToKubeOpenAPI())) {
		problems = append(problems, e.Error())
	}
	if len(problems) == 0 {
		return nil
	}
	slices.Sort(problems)
	return errors.Errorf("the Composition's status is refused: %s", schema.Summary(problems))
}

// customConditions returns the conditions that steps set, and lists in status
// those meant for the claim.
func (p *pass) customConditions(status map[string]any, state *step.State) resource.Conditions {
	custom := resource.ConditionsOf(state.Composite.Object)
	var shared []any
	for _, c := range state.Conditions {
		custom = custom.Only(func(t string) bool { return t != c.Type })
		custom = append(custom, resource.Condition{Type: c.Type, Status: c.Status, Reason: c.Reason, Message: c.Message})
		if c.ToClaim && !resource.Reserved(c.Type) && !slices.Contains(shared, any(c.Type)) {
			shared = append(shared, c.Type)
		}
	}
	if len(shared) > 0 && !p.xr.Modern {
		status[resource.FieldClaimConditionTypes] = shared
	}
	return custom.Only(func(t string) bool { return t != "" && !resource.Reserved(t) })
}

func syncedCondition(state *step.State, targets []*target, pruned []*Resource) resource.Condition {
	var failed []finding
	for _, t := range targets {
		switch {
		case t.err != nil:
			failed = append(failed, finding{t.name, t.ref, t.err.Error()})
		case len(t.applied.ignored) > 0:
			state.Warn("resource %s is applied without %s, which kind %s does not have", t.name, strings.Join(t.applied.ignored, ", "), t.ref.Kind)
		}
	}
	for _, r := range pruned {
		if r.Err != nil {
			failed = append(failed, finding{r.Name, r.Ref, r.Err.Error()})
		}
	}
	if len(failed) > 0 {
		return resource.Unsynced(summarize("Unsynced resources: ", failed))
	}
	var warnings []string
	for _, r := range state.Results {
		if r.Warning && r.ToClaim {
			warnings = append(warnings, r.Message)
		}
	}
	if len(warnings) == 0 {
		return resource.Synced("")
	}
	slices.Sort(warnings)
	return resource.Synced("Warnings: " + strings.Join(slices.Compact(warnings), "; "))
}

func readyCondition(state *step.State, targets []*target) resource.Condition {
	var unready []finding
	for _, t := range targets {
		if cause, waiting := t.unready(); waiting {
			unready = append(unready, finding{t.name, t.ref, cause})
		}
	}
	if r := state.Composite.Readiness; r == step.Ready || r == step.ReadinessUnspecified && len(unready) == 0 {
		return resource.Available()
	}
	for _, name := range slices.Sorted(maps.Keys(state.Withheld)) {
		if state.Resources[name] == nil {
			unready = append(unready, finding{name: name, cause: state.Withheld[name]})
		}
	}
	if len(unready) == 0 {
		return resource.Unready(resource.ReasonCreating, "A step of the Composition marks the composite as not ready")
	}
	return resource.Unready(resource.ReasonCreating, summarize("Unready resources: ", unready))
}

// unready says what a resource waits for. The cause of a failure is left to the
// Synced condition.
func (t *target) unready() (cause string, waiting bool) {
	switch {
	case t.existing == nil || t.desired.Err != nil:
		return "", true
	case t.desired.Readiness == step.Ready:
		return "", false
	case t.desired.Reason != "":
		return t.desired.Reason, true
	}
	conditions := resource.ConditionsOf(t.existing.object)
	for _, conditionType := range []string{resource.TypeSynced, resource.TypeReady} {
		if c := conditions.Get(conditionType); c.Status == resource.False {
			return strings.TrimSuffix(conditionType+" is False ("+c.Reason+"): "+c.Message, ": "), true
		}
	}
	return "no step of the Composition has marked it ready", true
}

// A finding is what is wrong with one resource.
type finding struct {
	name  string
	ref   resource.Ref
	cause string
}

func summarize(heading string, findings []finding) string {
	slices.SortFunc(findings, func(a, b finding) int { return strings.Compare(a.name, b.name) })
	var names, details []string
	for _, f := range findings {
		names = append(names, f.name)
		if f.cause == "" || len(details) == maxDetailed {
			continue
		}
		label := f.name
		if f.ref.Kind != "" {
			label += " (" + f.ref.String() + ")"
		}
		details = append(details, label+": "+withoutName(f.cause, f.name))
	}
	return strings.TrimSuffix(heading+strings.Join(names, ", ")+". "+strings.Join(details, "; "), ". ")
}

// withoutName drops the resource's name from the start of a step's message.
func withoutName(message, name string) string {
	return strings.TrimPrefix(message, "resource "+strconv.Quote(name)+": ")
}
