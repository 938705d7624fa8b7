package object

import (
	structuralschema "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/utils/ptr"
)

// MergeRules vary how Merge combines two documents. Under the zero value, maps
// merge key by key, and any other value, null included, replaces the base's.
type MergeRules struct {
	// NullRemoves makes a null delete the field, as in a JSON merge patch.
	NullRemoves bool
	// KeepBase lets the base's values win unless they are empty, and skips nulls.
	KeepBase bool
	// Lists, if set, combines two lists at the same path.
	Lists func(base, over []any) []any
	// Schema, if set, describes the documents. Its atomic maps and embedded
	// resources are replaced whole.
	Schema *structuralschema.Structural

	inPlace bool
}

// Merge returns base with over merged into it. It changes neither, but the
// result shares values with both. The result is never nil.
func Merge(base, over map[string]any, rules MergeRules) map[string]any {
	out := base
	if !rules.inPlace || base == nil {
		out = Without(base)
	}
	for name, value := range over {
		switch {
		case value == nil && rules.NullRemoves:
			delete(out, name)
		case value != nil || !rules.KeepBase:
			inner := rules
			inner.Schema = fieldSchema(rules.Schema, name)
			out[name] = mergeValue(base[name], value, inner)
		}
	}
	return out
}

// MergeInto is Merge for any JSON values. To save copying, it changes the maps of base.
func MergeInto(base, over any, rules MergeRules) any {
	rules.inPlace = true
	return mergeValue(base, over, rules)
}

func mergeValue(base, over any, rules MergeRules) any {
	switch over := over.(type) {
	case map[string]any:
		// With nothing to merge into, the map is taken as it is, unless its nulls must go.
		if base, _ := base.(map[string]any); (len(base) > 0 || rules.NullRemoves) && !isAtomic(rules.Schema) {
			return Merge(base, over, rules)
		}
	case []any:
		if base, ok := base.([]any); ok && rules.Lists != nil {
			return rules.Lists(base, over)
		}
	}
	if rules.KeepBase && !IsEmpty(base) {
		return base
	}
	return over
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
	return s != nil && (s.XEmbeddedResource || ptr.Deref(s.XMapType, "") == "atomic")
}
