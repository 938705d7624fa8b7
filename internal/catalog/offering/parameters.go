// Package offering presents a claim as something to order: which of its fields are
// parameters, their JSON schema, and how far an order has come. The broker and
// the catalog commands share it. It does no I/O.
package offering

import (
	"maps"
	"slices"
	"strings"

	"github.com/pkg/errors"

	"github.com/tenon-dev/tenon/internal/core/object"
)

// IsMachinery reports whether a field of a spec steers the engine, and so is no
// parameter. That goes for a composite's too, since a schema that preserves
// unknown fields lets a claim carry them.
func IsMachinery(field string) bool {
	return object.IsMachinery(field) || field == object.FieldClass || field == object.FieldClassSelector || field == "crossplane"
}

// CheckParameters refuses parameters that would steer the engine.
func CheckParameters(parameters map[string]any) error {
	refused := slices.DeleteFunc(slices.Sorted(maps.Keys(parameters)), func(name string) bool { return !IsMachinery(name) })
	if len(refused) > 0 {
		return errors.Errorf("parameters cannot set %s: the plan decides how a service is made, so leave that out", strings.Join(refused, ", "))
	}
	return nil
}

// Merge returns base with a JSON merge patch applied: objects are merged, null
// removes a field, and anything else replaces it. Neither argument is changed.
func Merge(base, patch map[string]any) map[string]any {
	out := map[string]any{}
	maps.Copy(out, base)
	for name, value := range patch {
		switch v := value.(type) {
		case nil:
			delete(out, name)
		case map[string]any:
			out[name] = Merge(object.Map(out, name), v)
		default:
			out[name] = value
		}
	}
	return out
}
