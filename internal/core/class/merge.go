package class

import (
	"maps"

	structuralschema "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"

	"github.com/tenon-dev/tenon/internal/core/object"
)

// Apply edits what resource.CompositeFor returned: it merges in the classes'
// values, and sets the Composition and the record. schema is the composite's,
// whose defaults the API server adds beneath the result. The intent comes to
// share values with the classes.
func (c Choice) Apply(intent map[string]any, schema *structuralschema.Structural) {
	spec := object.Map(intent, "spec")
	delete(spec, object.FieldClass)
	delete(spec, object.FieldClassSelector)
	if c.Claim == nil {
		return
	}

	specSchema := schema.Properties["spec"]
	merged := map[string]any{}
	for _, layer := range []map[string]any{presets(c.Composite.Defaults), presets(c.Claim.Defaults), spec, presets(c.Composite.Overrides)} {
		merged = overlay(merged, layer, &specSchema)
	}
	delete(merged, object.FieldCompositionSelector)
	merged[object.FieldComposition] = map[string]any{"name": c.Composition}
	intent["spec"] = merged

	policy := policyDelete
	if c.Composite.Retain {
		policy = policyRetain
	}
	object.Set(intent, c.Claim.Name, "metadata", "labels", LabelClaimClass)
	object.Set(intent, c.Composite.Name, "metadata", "labels", LabelCompositeClass)
	object.Set(intent, policy, "metadata", "labels", LabelReclaimPolicy)
}

// presets leaves out the machinery, which a schema that preserves unknown fields
// lets a class carry.
func presets(values map[string]any) map[string]any {
	out := maps.Clone(values)
	maps.DeleteFunc(out, func(name string, _ any) bool {
		return object.IsMachinery(name) || name == object.FieldClass || name == object.FieldClassSelector
	})
	return out
}

// overlay merges objects field by field, and takes anything else whole from
// over. It changes neither. The schema is nil where there is none.
func overlay(under, over map[string]any, schema *structuralschema.Structural) map[string]any {
	out := make(map[string]any, len(under)+len(over))
	maps.Copy(out, under)
	for name, value := range over {
		field := fieldSchema(schema, name)
		below, above := object.Map(under, name), object.Map(over, name)
		if below != nil && above != nil && !isAtomic(field) {
			value = overlay(below, above, field)
		}
		out[name] = value
	}
	return out
}

func fieldSchema(s *structuralschema.Structural, name string) *structuralschema.Structural {
	if s == nil {
		return nil
	}
	if field, ok := s.Properties[name]; ok {
		return &field
	}
	if s.AdditionalProperties != nil {
		return s.AdditionalProperties.Structural
	}
	return nil
}

func isAtomic(s *structuralschema.Structural) bool {
	return s != nil && (s.XEmbeddedResource || s.XMapType != nil && *s.XMapType == "atomic")
}
