package composite

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/tenon-dev/tenon/internal/compose/step"
	"github.com/tenon-dev/tenon/internal/resource"
)

// maxDetailed is how many resources a message explains. It names them all.
const maxDetailed = 10

// A finding is what is wrong with one resource.
type finding struct {
	name  string
	ref   resource.Ref
	cause string
}

// summarize lists findings in a stable order.
func (o *outcome) summarize(heading string, findings []finding) string {
	slices.SortFunc(findings, func(a, b finding) int { return strings.Compare(a.name, b.name) })
	var names, details []string
	for _, f := range findings {
		names = append(names, f.name)
	}
	// Those that have no object yet only wait for the others.
	slices.SortStableFunc(findings, func(a, b finding) int { return min(len(b.ref.Kind), 1) - min(len(a.ref.Kind), 1) })
	for _, f := range findings {
		if f.cause == "" || len(details) == maxDetailed {
			continue
		}
		label := f.name
		if f.ref.Kind != "" {
			label += " (" + f.ref.String() + ")"
		}
		details = append(details, label+": "+o.redact(strings.TrimPrefix(f.cause, "resource "+strconv.Quote(f.name)+": ")))
	}
	message := heading + strings.Join(names, ", ")
	if len(details) > 0 {
		message += ". " + strings.Join(details, "; ")
	}
	return message
}

// synced returns the Synced condition, whose message holds the failures or, if
// there are none, the warnings.
func (o *outcome) synced() resource.Condition {
	var failed []finding
	for _, t := range o.targets {
		if t.err != nil {
			failed = append(failed, finding{t.name, t.ref, t.err.Error()})
		}
	}
	var problems []string
	if len(failed) > 0 {
		problems = append(problems, o.summarize("Unsynced resources: ", failed))
	}
	if o.err != nil {
		problems = append(problems, o.redact(o.err.Error()))
	}
	if len(problems) > 0 {
		return resource.Unsynced(strings.Join(problems, ". "))
	}
	return resource.Synced(o.warnings())
}

func (o *outcome) warnings() string {
	var warnings []string
	for _, r := range o.state.Results {
		if isStanding(r) {
			warnings = append(warnings, o.redact(r.Message))
		}
	}
	for _, t := range o.targets {
		if paths := ignoredFields(t.existing.object); len(paths) > 0 {
			warnings = append(warnings, "resource "+t.name+" is applied without "+strings.Join(paths, ", ")+", which kind "+t.ref.Kind+" does not have")
		}
	}
	if len(warnings) == 0 {
		return ""
	}
	slices.Sort(warnings)
	return "Warnings: " + strings.Join(slices.Compact(warnings), "; ")
}

// isStanding reports whether a result shows in conditions, which the claim's
// author can read, for as long as it holds. The others are only events.
func isStanding(r step.Result) bool { return r.Warning && r.ToClaim }

// ready returns the Ready condition of a pass that rendered.
func (o *outcome) ready() resource.Condition {
	var unready []finding
	for _, t := range o.targets {
		if cause, waiting := t.unready(); waiting {
			unready = append(unready, finding{t.name, t.ref, cause})
		}
	}
	readiness := o.state.Composite.Readiness
	if readiness == step.Ready || readiness == step.ReadinessUnspecified && len(unready) == 0 {
		return resource.Available()
	}
	for _, name := range slices.Sorted(maps.Keys(o.state.Withheld)) {
		if o.state.Resources[name] == nil {
			unready = append(unready, finding{name: name, cause: o.state.Withheld[name]})
		}
	}
	if len(unready) == 0 {
		return resource.Unready(resource.ReasonCreating, "A step of the Composition marks the composite as not ready")
	}
	return resource.Unready(resource.ReasonCreating, o.summarize("Unready resources: ", unready))
}

// unready says what a resource waits for. The cause of a failure is left to the
// Synced condition.
func (t *target) unready() (cause string, waiting bool) {
	switch {
	case t.existing == nil || t.desired.Err != nil:
		return "", true
	case t.existing.stored.Deleting:
		return "it is being deleted, and will then be created again", true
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
