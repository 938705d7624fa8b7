package policy

import (
	"maps"

	structuralschema "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/defaulting"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/tenon-dev/tenon/internal/class"
	"github.com/tenon-dev/tenon/internal/resource"
)

// Fields of a spec.
var (
	// bookkeeping asks for no infrastructure.
	bookkeeping = []string{resource.FieldResourceRef, resource.FieldRevision, resource.FieldDeletePolicy, resource.FieldResourceRefs}
	// choices are filled in by the engine where the author leaves them out.
	choices = []string{resource.FieldComposition, resource.FieldClass}
	// unshared fields do not pass between a claim and its composite as they are.
	unshared = []string{
		resource.FieldResourceRef, resource.FieldRevision, resource.FieldDeletePolicy, resource.FieldSecretRef, resource.FieldPublishTo,
		resource.FieldClaimRef, resource.FieldResourceRefs,
	}
)

// AsClaim returns a claim as rules see it in the engine: with the values of a
// composite, and the defaults of the composite's schema. It changes neither.
func AsClaim(claim, composite map[string]any, schema *structuralschema.Structural) map[string]any {
	out := maps.Clone(composite)
	delete(out, "metadata")
	delete(out, "status")
	out = Defaulted(out, schema)

	spec := map[string]any{}
	maps.Copy(spec, resource.Map(out, "spec"))
	takeFrom(spec, resource.Map(claim, "spec"), unshared...)
	// What counts is the class in force, and not one that is asked for in vain.
	if name := resource.Label(composite, class.LabelClaimClass); name != "" {
		spec[resource.FieldClass] = map[string]any{"name": name}
		takeFrom(spec, resource.Map(claim, "spec"), resource.FieldClassSelector)
	}
	out["spec"] = spec
	takeFrom(out, claim, "apiVersion", "kind", "metadata", "status")
	return out
}

// Defaulted returns a copy of an object with its schema's defaults.
func Defaulted(object map[string]any, schema *structuralschema.Structural) map[string]any {
	out := map[string]any{}
	maps.Copy(out, runtime.DeepCopyJSON(object))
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
