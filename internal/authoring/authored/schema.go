package authored

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	extv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	structuralschema "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/defaulting"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/listtype"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/pruning"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
	"k8s.io/apimachinery/pkg/runtime"
	kjson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/validation/field"
	celconfig "k8s.io/apiserver/pkg/apis/cel"

	"github.com/tenon-dev/tenon/internal/authoring/layout"
	"github.com/tenon-dev/tenon/internal/core/text"
	"github.com/tenon-dev/tenon/internal/core/xrd"
)

// Value decodes a default, an example or a member of an enum. It is nil if absent.
func Value(j *extv1.JSON) any {
	var value any
	if j == nil || kjson.Unmarshal(j.Raw, &value) != nil {
		return nil
	}
	return value
}

// Enum returns the members of a schema's enum, decoded.
func Enum(s *extv1.JSONSchemaProps) []any {
	members := make([]any, len(s.Enum))
	for i := range s.Enum {
		members[i] = Value(&s.Enum[i])
	}
	return members
}

// Encode is the reverse of Value.
func Encode(value any) *extv1.JSON { return &extv1.JSON{Raw: []byte(layout.JSON(value))} }

// Element returns the schema of a list's items or a map's values, or nil.
func Element(s *extv1.JSONSchemaProps) *extv1.JSONSchemaProps {
	switch {
	case s.Items != nil:
		return s.Items.Schema
	case s.AdditionalProperties != nil:
		return s.AdditionalProperties.Schema
	}
	return nil
}

// TypeName names a schema's type in words, such as "list of string".
func TypeName(s *extv1.JSONSchemaProps) string {
	switch element := Element(s); {
	case s.XIntOrString:
		return "integer or string"
	case element != nil && s.Type == "array":
		return "list of " + TypeName(element)
	case element != nil:
		return "map of " + TypeName(element)
	}
	return cmp.Or(s.Type, "any")
}

// Limits describes in sentences the values that a schema allows, and those of
// its items. Values and patterns are passed through literal.
func Limits(s *extv1.JSONSchemaProps, literal func(string) string) []string {
	var limits []string
	for lead := ""; s != nil; s, lead = Element(s), "Each: " {
		if phrases := ownLimits(s, literal); len(phrases) > 0 {
			sentence := lead + strings.Join(phrases, "; ") + "."
			limits = append(limits, strings.ToUpper(sentence[:1])+sentence[1:])
		}
	}
	return limits
}

func ownLimits(s *extv1.JSONSchemaProps, literal func(string) string) []string {
	var phrases []string
	add := func(when bool, phrase string) {
		if when {
			phrases = append(phrases, phrase)
		}
	}
	members := make([]string, len(s.Enum))
	for i, member := range Enum(s) {
		members[i] = literal(layout.JSON(member))
	}
	add(len(members) > 0, "one of "+strings.Join(members, ", "))
	add(s.Minimum != nil, either(s.ExclusiveMinimum, "more than ", "at least ")+layout.JSON(s.Minimum))
	add(s.Maximum != nil, either(s.ExclusiveMaximum, "less than ", "at most ")+layout.JSON(s.Maximum))
	add(s.MultipleOf != nil, "a multiple of "+layout.JSON(s.MultipleOf))
	phrases = append(phrases, size(s.MinLength, s.MaxLength, "character")...)
	phrases = append(phrases, size(s.MinItems, s.MaxItems, "item")...)
	phrases = append(phrases, size(s.MinProperties, s.MaxProperties, "key")...)
	add(s.Format != "" && s.Type == "string", "in the format "+literal(s.Format))
	add(s.Pattern != "", "matches "+literal(s.Pattern))
	add(s.XListType != nil && *s.XListType == "set", "no duplicates")
	add(len(s.XListMapKeys) > 0, "unique by "+literal(strings.Join(s.XListMapKeys, ", ")))
	add(s.Nullable, "may be null")
	return phrases
}

func either(first bool, a, b string) string {
	if first {
		return a
	}
	return b
}

func size(least, most *int64, noun string) []string {
	switch {
	case least != nil && most != nil && *least == *most:
		return []string{"exactly " + text.Count(*most, noun)}
	case least != nil && most != nil:
		return []string{fmt.Sprint(*least, " to ", text.Count(*most, noun))}
	case least != nil:
		return []string{"at least " + text.Count(*least, noun)}
	case most != nil:
		return []string{"at most " + text.Count(*most, noun)}
	}
	return nil
}

// A Checker applies the API server's validation to the value of one field.
type Checker struct{ *xrd.Validators }

// NewChecker returns the Checker for a field's schema.
func NewChecker(s *extv1.JSONSchemaProps) (*Checker, error) {
	validators, err := xrd.NewValidators(s, s.XEmbeddedResource)
	return &Checker{validators}, err
}

// Check returns what the server would object to in the value, once it has its
// defaults. As on the server, CEL rules wait for the other keywords to hold.
func (c *Checker) Check(value any) (keywords, rules field.ErrorList) {
	value = runtime.DeepCopyJSONValue(value)
	for _, path := range pruning.PruneWithOptions(value, c.Structural, c.Structural.XEmbeddedResource,
		structuralschema.UnknownFieldPathOptions{TrackUnknownFieldPaths: true}) {
		keywords = append(keywords, field.Forbidden(field.NewPath(path), "unknown field"))
	}
	defaulting.Default(value, c.Structural)
	keywords = append(keywords, validation.ValidateCustomResource(nil, value, c.OpenAPI)...)
	// This check starts at an object, and the value may be the list itself.
	holder := &structuralschema.Structural{Properties: map[string]structuralschema.Structural{"self": *c.Structural}}
	keywords = append(keywords, listtype.ValidateListSetsAndMaps(nil, holder, map[string]any{"self": value})...)
	if len(keywords) > 0 || c.Rules == nil {
		return keywords, nil
	}
	rules, _ = c.Rules.Validate(context.Background(), nil, c.Structural, value, nil, celconfig.RuntimeCELCostBudget)
	return nil, rules
}

// Problem returns the server's first objection to a value, or "".
func (c *Checker) Problem(value any) string {
	keywords, rules := c.Check(value)
	first := ""
	for _, e := range append(keywords, rules...) {
		text := strings.TrimSpace(strings.Replace(e.Detail, " in body", "", 1))
		if text == "" || e.Type == field.ErrorTypeForbidden {
			text = e.Error()
		}
		if first == "" || text < first {
			first = text
		}
	}
	return first
}
