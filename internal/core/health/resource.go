package health

import (
	"cmp"
	"strings"

	"github.com/tenon-dev/tenon/internal/core/object"
)

const (
	outdated = "its status describes an older generation: its controller has not yet acted on the latest spec"
	// WaitingForReady is the cause that the default readiness check gives for a resource without that condition.
	WaitingForReady = "waiting for condition Ready=True"
	// NoController ends the cause that goes with ReasonNoController.
	NoController = "no controller has reported on its readiness: " +
		"if this lasts, check that its provider is installed and running"
)

// A Resource is one of those that a composite's render asks for.
type Resource struct {
	Name string
	Ref  object.Ref
	// Object is nil if the resource does not exist yet.
	Object map[string]any
	// Composes says that it is a claim or composite, whose own verdict covers everything beneath it.
	Composes bool
	// Unready says that it fails the Composition's readiness check, and Cause why.
	Unready bool
	Cause   string
	// Written says that this pass created it, or changed its spec.
	Written bool
}

// A Finding is what is wrong with one resource.
type Finding struct {
	*Resource
	// Reason is the one that the verdict would have for this finding alone.
	Reason  string
	Message string
}

// failure returns what a resource's own controller reports as wrong, or "".
func (r *Resource) failure() string {
	if rollout, isWorkload := RolloutOf(r.Object); isWorkload {
		return rollout.Failure
	}
	if r.Composes {
		return ""
	}
	for _, c := range object.ConditionsOf(r.Object) {
		if isFailure(c) && !DescribesOlder(r.Object, c) {
			return describe(c)
		}
	}
	return when(r.Ref.APIVersion == "v1" && r.Ref.Kind == "Pod" &&
		object.String(r.Object, "status", "phase") == "Failed", "the pod has failed")
}

// isFailure knows the conditions of Crossplane's providers, of controllers that follow
// kstatus, and of Jobs, Instances and Bindings.
func isFailure(c object.Condition) bool {
	switch c.Type {
	case object.TypeSynced:
		return c.Status == object.False && c.Reason != object.ReasonPaused
	case "Stalled", "Failed":
		return c.Status == object.True
	}
	return false
}

// pending says why a resource is not ready, or has not yet accepted its latest spec. The reason is empty if
// there is nothing to wait for.
func (r *Resource) pending() (reason, message string) {
	if r.Object == nil {
		return ReasonProgressing, r.Cause
	}
	rollout, isWorkload := RolloutOf(r.Object)
	switch {
	case object.ConditionOf(r.Object, object.TypeSynced).Reason == object.ReasonPaused:
		return object.ReasonPaused, "it is paused by the annotation crossplane.io/paused"
	case r.Composes:
		verdict, current := storedVerdict(r.Object)
		if !current || verdict.Reason == ReasonPending {
			return ReasonPending, AwaitsEngine
		}
		if verdict.Status == object.Unknown {
			return verdict.Reason, verdict.Message
		}
	case r.Unready && r.hasNoStatus():
		return ReasonNoController, strings.TrimPrefix(r.Cause+", and "+NoController, ", and ")
	case isWorkload:
		if !rollout.Unreported && rollout.Updating != "" {
			return ReasonProgressing, rollout.Updating
		}
	case Outdated(r.Object):
		return ReasonProgressing, outdated
	}
	return when(r.Unready, ReasonDegraded), r.Cause
}

// Outdated reports whether an object's status is known to describe an earlier spec.
func Outdated(obj map[string]any) bool {
	synced, ready := object.ConditionOf(obj, object.TypeSynced), object.ConditionOf(obj, object.TypeReady)
	if synced.Type == "" {
		return DescribesOlder(obj, ready)
	}
	return DescribesOlder(obj, synced) || ready.Type != "" && DescribesOlder(obj, ready)
}

// DescribesOlder reports whether a condition is known to be about an earlier generation of the object.
func DescribesOlder(obj map[string]any, c object.Condition) bool {
	observed := ObservedGeneration(obj, c)
	return observed > 0 && observed < generation(obj)
}

// ObservedGeneration returns the generation that a condition is about, or 0. Some kinds give only one for
// their whole status.
func ObservedGeneration(obj map[string]any, c object.Condition) int64 {
	return cmp.Or(c.ObservedGeneration, object.Int(obj, "status", "observedGeneration"))
}

// reportsNoGeneration reports whether a provider's status does not say which generation it describes.
func reportsNoGeneration(obj map[string]any) bool {
	synced := object.ConditionOf(obj, object.TypeSynced)
	return synced.Type != "" && ObservedGeneration(obj, synced) <= 0
}

// hasNoStatus reports whether a workload or a custom resource has none of the status that
// its readiness is read from. Other fields of a status change nothing, and so cost no write.
func (r *Resource) hasNoStatus() bool {
	if rollout, isWorkload := RolloutOf(r.Object); isWorkload {
		return rollout.Unreported
	}
	if !strings.Contains(r.Ref.GVK().Group, ".") {
		return false
	}
	return isZero(object.Value(r.Object, "status")) ||
		r.Cause == WaitingForReady && len(object.Slice(r.Object, "status", object.FieldConditions)) == 0
}

// isZero takes a negative number for zero, as some CRDs default observedGeneration to -1.
func isZero(value any) bool {
	switch value := value.(type) {
	case map[string]any:
		for _, v := range value {
			if !isZero(v) {
				return false
			}
		}
		return true
	case []any:
		return len(value) == 0
	case int64:
		return value <= 0
	}
	return value == nil || value == "" || value == false
}

// describe quotes a condition.
func describe(c object.Condition) string {
	return c.Type + " is " + c.Status + when(c.Reason != "", " ("+c.Reason+")") + when(c.Message != "", ": "+c.Message)
}
