// Package offering presents a kind of claim as a service that can be ordered: which of its fields
// are parameters, their JSON schema, and how far an order has come. The broker server and the
// catalog commands share it. It does no I/O.
package offering

import (
	"maps"
	"slices"
	"strings"

	"github.com/pkg/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/tenon-dev/tenon/apis/apiextensions/v1"
	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/core/xrd"
)

// IsMachinery reports whether a field of a claim's spec instructs the engine, and so cannot be a
// parameter. A composite's machinery fields count too, since a claim can carry them if its schema
// preserves unknown fields.
func IsMachinery(field string) bool {
	return object.IsMachinery(field) || field == object.FieldClass || field == object.FieldClassSelector ||
		field == "crossplane"
}

// CheckParameters refuses parameters that would steer the engine.
func CheckParameters(parameters map[string]any) error {
	refused := slices.DeleteFunc(slices.Sorted(maps.Keys(parameters)),
		func(name string) bool { return !IsMachinery(name) })
	if len(refused) > 0 {
		return errors.Errorf("parameters cannot set %s: the plan decides how a service is made, so leave that out",
			strings.Join(refused, ", "))
	}
	return nil
}

// Merge returns base with a JSON merge patch applied: objects are merged, null
// removes a field, and anything else replaces it. Neither argument is changed.
func Merge(base, patch map[string]any) map[string]any {
	return object.Merge(base, patch, object.MergeRules{NullRemoves: true})
}

const annotationDescription = object.TenonPrefix + "description"

// Description returns the description annotation of an XRD or a Composition, or "".
func Description(o metav1.Object) string { return o.GetAnnotations()[annotationDescription] }

// Serves reports whether a new claim of the XRD can have the Composition.
func Serves(def *v1.CompositeResourceDefinition, c *v1.Composition) bool {
	enforced := def.Spec.EnforcedCompositionRef
	return xrd.CheckCompositeType(&def.Spec, v1.TypeReferenceTo(def.CompositeGVK()), c.Spec.CompositeTypeRef) == nil &&
		c.DeletionTimestamp == nil && (enforced == nil || enforced.Name == c.Name)
}
