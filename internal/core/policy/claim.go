package policy

import (
	structuralschema "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/defaulting"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/tenon-dev/tenon/internal/core/class"
	"github.com/tenon-dev/tenon/internal/core/object"
)

// Fields of a spec.
var (
	// bookkeepingFields do not affect what is provisioned.
	bookkeepingFields = []string{object.FieldResourceRef, object.FieldRevision, object.FieldDeletePolicy, object.FieldResourceRefs}
	// selectionFields are filled in by the engine where the author leaves them out.
	selectionFields = []string{object.FieldComposition, object.FieldClass}
	// unsharedFields are not copied between a claim and its composite.
	unsharedFields = []string{
		object.FieldResourceRef, object.FieldRevision, object.FieldDeletePolicy, object.FieldSecretRef, object.FieldPublishTo,
		object.FieldClaimRef, object.FieldResourceRefs,
	}
)

// AsClaim returns a claim as rules see it in the engine: with the values of a
// composite, and the defaults of the composite's schema. It changes neither.
func AsClaim(claim, composite map[string]any, schema *structuralschema.Structural) map[string]any {
	out := Defaulted(object.Without(composite, "metadata", "status"), schema)

	spec := object.Without(object.Map(out, "spec"))
	takeFrom(spec, object.Map(claim, "spec"), unsharedFields...)
	// Rules see the class in force, not one that the claim asked for and was refused.
	if name := object.Label(composite, class.LabelClaimClass); name != "" {
		spec[object.FieldClass] = map[string]any{"name": name}
		takeFrom(spec, object.Map(claim, "spec"), object.FieldClassSelector)
	}
	out["spec"] = spec
	takeFrom(out, claim, "apiVersion", "kind", "metadata", "status")
	return out
}

// Defaulted returns a copy of an object with its schema's defaults.
func Defaulted(obj map[string]any, schema *structuralschema.Structural) map[string]any {
	out := runtime.DeepCopyJSON(object.Without(obj))
	defaulting.PruneNonNullableNullsWithoutDefaults(out, schema)
	defaulting.Default(out, schema)
	return out
}

func takeFrom(to, from map[string]any, names ...string) {
	for _, name := range names {
		delete(to, name)
		if value, ok := from[name]; ok {
			to[name] = value
		}
	}
}
