package inventory

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/tenon-dev/tenon/internal/core/health"
	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/pipeline/step"
)

// maxDetailed is how many resources a message explains. It names them all.
const maxDetailed = 10

// A finding is what is wrong with one resource.
type finding struct {
	name  string
	ref   object.Ref
	cause string
}

// summarize lists findings in a stable order.
func (r *Report) summarize(heading string, findings []finding) string {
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
		details = append(details, label+": "+r.Secrets.Redact(WithoutName(f.cause, f.name)))
	}
	message := heading + strings.Join(names, ", ")
	if len(details) > 0 {
		message += ". " + strings.Join(details, "; ")
	}
	return message
}

// synced returns the Synced condition, whose message holds the failures or, if
// there are none, the warnings.
func (r *Report) synced() object.Condition {
	var failed []finding
	for _, t := range r.Targets {
		if t.Err != nil {
			failed = append(failed, r.failure(t))
		}
	}
	var problems []string
	if len(failed) > 0 {
		problems = append(problems, r.summarize("Unsynced resources: ", failed))
	}
	if r.Err != nil {
		problems = append(problems, r.Secrets.Refusal(r.Err.Error()))
	}
	if len(problems) > 0 {
		return object.Unsynced(strings.Join(problems, ". "))
	}
	return object.Synced(r.warnings())
}

// failure says what may be told of a target's error.
func (r *Report) failure(t *Desired) finding {
	var stored step.Object
	if t.Existing != nil {
		stored = t.Existing.Object
	}
	f := finding{name: t.Name, ref: t.Ref, cause: r.Secrets.Refusal(t.Err.Error(), stored)}
	// A name that is refused is a value like any other.
	if name := t.Ref.Key().String(); stored == nil && strings.Contains(f.cause, "name") && r.Secrets.Redact(name) != name {
		f.ref = object.Ref{}
	}
	return f
}

func (r *Report) warnings() string {
	warnings := slices.Clone(r.Warnings)
	for _, result := range r.State.Results {
		if IsStanding(result) {
			warnings = append(warnings, r.Secrets.Redact(result.Message))
		}
	}
	if len(warnings) == 0 {
		return ""
	}
	slices.Sort(warnings)
	return "Warnings: " + strings.Join(slices.Compact(warnings), "; ")
}

// IsStanding reports whether a result shows in conditions, which the claim's
// author can read, for as long as it holds. The others are only events.
func IsStanding(r step.Result) bool { return r.Warning && r.ToClaim }

// ready returns the Ready condition of a pass that rendered.
func (r *Report) ready() object.Condition {
	var unready []finding
	for _, t := range r.Targets {
		if cause, waiting := t.Unready(); waiting {
			unready = append(unready, finding{t.Name, t.Ref, cause})
		}
	}
	readiness := r.State.Composite.Readiness
	if readiness == step.Ready || readiness == step.ReadinessUnspecified && len(unready) == 0 {
		return object.Available()
	}
	unready = append(unready, r.withheld()...)
	if len(unready) == 0 {
		return object.Unready(object.ReasonCreating, "A step of the Composition marks the composite as not ready")
	}
	return object.Unready(object.ReasonCreating, r.summarize("Unready resources: ", unready))
}

// withheld returns the resources that a step withholds and the render lacks, by name.
func (r *Report) withheld() []finding {
	var found []finding
	for _, name := range slices.Sorted(maps.Keys(r.State.Withheld)) {
		if r.State.Resources[name] == nil {
			found = append(found, finding{name: name, cause: r.State.Withheld[name]})
		}
	}
	return found
}

// Unready says what a resource waits for. The cause of a failure is left to the
// Synced condition.
func (t *Desired) Unready() (cause string, waiting bool) {
	switch {
	case t.Existing == nil || t.Rendered.Err != nil:
		return "", true
	case t.Existing.Stored.Deleting:
		return "it is being deleted, and will then be created again", true
	case t.Rendered.Readiness == step.Ready:
		return "", false
	case t.Existing.Composes() && health.OnlyAwaitsEngine(t.Existing.Object):
		return health.AwaitsEngine, true
	case t.Rendered.Reason != "":
		return t.Rendered.Reason, true
	}
	conditions := object.ConditionsOf(t.Existing.Object)
	for _, conditionType := range []string{object.TypeSynced, object.TypeReady} {
		if c := conditions.Get(conditionType); c.Status == object.False {
			return strings.TrimSuffix(conditionType+" is False ("+c.Reason+"): "+c.Message, ": "), true
		}
	}
	return "no step of the Composition has marked it ready", true
}

// AppliedWithout returns the warning for fields that a target's kind does not have.
func (t *Desired) AppliedWithout(paths []string) string {
	return "resource " + t.Name + " is applied without " + strings.Join(paths, ", ") + ", which kind " + t.Ref.Kind +
		" does not have"
}

// WithoutName drops a resource's name from the start of a step's message.
func WithoutName(message, name string) string {
	return strings.TrimPrefix(message, "resource "+strconv.Quote(name)+": ")
}
