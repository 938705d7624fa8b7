package example

import (
	"cmp"
	"maps"
	"slices"

	extv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
)

// maxVariants limits the combinations of branches that are tried for one field.
const maxVariants = 32

// variants returns simpler schemas to make values from: each has the keywords of
// all of allOf, and of one branch each of anyOf and oneOf. A value made from one
// still has to be checked against the whole.
func variants(s extv1.JSONSchemaProps) []extv1.JSONSchemaProps {
	all := []extv1.JSONSchemaProps{s}
	for _, part := range s.AllOf {
		all = combine(all, variants(part))
	}
	for _, branches := range [][]extv1.JSONSchemaProps{s.AnyOf, s.OneOf} {
		var choices []extv1.JSONSchemaProps
		for _, branch := range branches {
			choices = append(choices, variants(branch)...)
		}
		if len(choices) > 0 {
			all = combine(all, choices)
		}
	}
	return all
}

func combine(bases, choices []extv1.JSONSchemaProps) []extv1.JSONSchemaProps {
	var all []extv1.JSONSchemaProps
	for _, base := range bases {
		for _, choice := range choices[:min(len(choices), maxVariants-len(all))] {
			all = append(all, narrow(base, choice))
		}
	}
	return all
}

// narrow adds the keywords of a branch to a schema.
func narrow(s, by extv1.JSONSchemaProps) extv1.JSONSchemaProps {
	s.Required = slices.Concat(s.Required, by.Required)
	s.Format, s.MultipleOf = cmp.Or(s.Format, by.Format), cmp.Or(s.MultipleOf, by.MultipleOf)
	s.Minimum, s.Maximum = larger(s.Minimum, by.Minimum), smaller(s.Maximum, by.Maximum)
	s.MinLength, s.MaxLength = larger(s.MinLength, by.MinLength), smaller(s.MaxLength, by.MaxLength)
	s.MinItems, s.MaxItems = larger(s.MinItems, by.MinItems), smaller(s.MaxItems, by.MaxItems)
	s.MinProperties = larger(s.MinProperties, by.MinProperties)
	s.MaxProperties = smaller(s.MaxProperties, by.MaxProperties)
	if len(by.Enum) > 0 {
		s.Enum = by.Enum
	}
	if by.Pattern != "" {
		s.AllOf = append(slices.Clip(s.AllOf), extv1.JSONSchemaProps{Pattern: by.Pattern})
	}
	s.Properties = maps.Clone(s.Properties)
	for name, part := range by.Properties {
		if p, declared := s.Properties[name]; declared {
			s.Properties[name] = withPart(p, part)
		}
	}
	if s.Items != nil && s.Items.Schema != nil && by.Items != nil && by.Items.Schema != nil {
		items := withPart(*s.Items.Schema, *by.Items.Schema)
		s.Items = &extv1.JSONSchemaPropsOrArray{Schema: &items}
	}
	return s
}

func withPart(s, part extv1.JSONSchemaProps) extv1.JSONSchemaProps {
	s.AllOf = append(slices.Clip(s.AllOf), part)
	return s
}

func larger[T cmp.Ordered](a, b *T) *T {
	if a == nil || (b != nil && *b > *a) {
		return b
	}
	return a
}

func smaller[T cmp.Ordered](a, b *T) *T {
	if a == nil || (b != nil && *b < *a) {
		return b
	}
	return a
}

// exclusiveFields returns the fields whose presence decides a oneOf or a not.
func exclusiveFields(s *extv1.JSONSchemaProps) []string {
	var names []string
	branches := slices.Clone(s.OneOf)
	if s.Not != nil {
		branches = append(branches, *s.Not)
	}
	for _, branch := range branches {
		for _, v := range variants(branch) {
			names = append(names, v.Required...)
		}
	}
	for _, branch := range slices.Concat(s.AllOf, s.AnyOf, branches) {
		names = append(names, exclusiveFields(&branch)...)
	}
	return names
}
