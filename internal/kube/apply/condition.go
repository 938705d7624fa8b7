package apply

import (
	"cmp"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/tenon-dev/tenon/internal/core/object"
)

// A condition is read leniently, as any controller may have written it.
type condition struct {
	status, reason, message string

	// stale is set if it describes an older spec.
	stale bool
}

func (c condition) holds() bool { return c.status == "True" && !c.stale }

func conditionsOf(obj *unstructured.Unstructured) (types []string, byType map[string]condition) {
	byType = map[string]condition{}
	for _, c := range object.ConditionsOf(obj.Object) {
		types = append(types, c.Type)
		byType[c.Type] = condition{
			status:  c.Status,
			reason:  c.Reason,
			message: c.Message,
			stale:   c.ObservedGeneration != 0 && c.ObservedGeneration < obj.GetGeneration(),
		}
	}
	return types, byType
}

func conditionOf(object *unstructured.Unstructured, conditionType string) condition {
	_, byType := conditionsOf(object)
	return byType[conditionType]
}

// explain says why a condition does not hold. When it has no message of its own,
// that of another failing condition usually gives the cause.
func explain(object *unstructured.Unstructured, c condition) string {
	if c.stale {
		c = condition{reason: "its status does not reflect the latest edit"}
	}
	if c.message != "" {
		return c.message
	}
	types, byType := conditionsOf(object)
	for _, t := range types {
		if other := byType[t]; other.status == "False" && other.message != "" && !other.stale {
			return other.message
		}
	}
	return cmp.Or(c.reason, "it reports no status")
}
