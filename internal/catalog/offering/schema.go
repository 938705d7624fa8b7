package offering

import (
	"encoding/json"
	"maps"
	"math"
	"regexp"
	"slices"
	"strings"

	extv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	utiljson "k8s.io/apimachinery/pkg/util/json"
)

// maxSchemaBytes is the most that the broker API allows a schema.
const maxSchemaBytes = 64_000

const draft04 = "http://json-schema.org/draft-04/schema#"

// goOnlySyntax finds what Go's regular expressions have, and those of JSON
// Schema lack or read otherwise.
var goOnlySyntax = regexp.MustCompile(`\(\?[^:]|\[:\^?[a-z]+:\]|\\[AzpPQC]|\\x\{`)

// A translation turns a CRD's schema into JSON Schema draft-04. It leaves out any constraint that
// it cannot translate exactly, so that a platform never refuses what the API server would accept.
// The API server still checks those constraints.
type translation struct {
	// patch makes the schema that of a merge patch.
	patch bool
	// terse leaves out titles and descriptions.
	terse bool
	// depth is how many levels of fields are described.
	depth int
}

// CreateSchema returns the draft-04 schema of the parameters that make a claim
// with this spec.
func CreateSchema(spec *extv1.JSONSchemaProps) map[string]any { return fit(spec, false) }

// UpdateSchema returns the draft-04 schema of the merge patches to those
// parameters.
func UpdateSchema(spec *extv1.JSONSchemaProps) map[string]any { return fit(spec, true) }

// withoutMachinery returns the part of a spec's schema that is parameters.
func withoutMachinery(spec *extv1.JSONSchemaProps) *extv1.JSONSchemaProps {
	spec = spec.DeepCopy()
	maps.DeleteFunc(spec.Properties, func(name string, _ extv1.JSONSchemaProps) bool { return IsMachinery(name) })
	spec.Required = slices.DeleteFunc(spec.Required, IsMachinery)
	return spec
}

// WithPresets returns a spec's schema in which a class's values are the defaults,
// so that none of them is required.
func WithPresets(spec *extv1.JSONSchemaProps, defaults, overrides map[string]any) *extv1.JSONSchemaProps {
	spec = spec.DeepCopy()
	preset(spec, defaults, "")
	preset(spec, overrides, "The plan fixes this value.")
	return spec
}

func preset(s *extv1.JSONSchemaProps, values map[string]any, remark string) {
	for name, value := range values {
		s.Required = slices.DeleteFunc(s.Required, func(required string) bool { return required == name })
		property, known := s.Properties[name]
		if !known {
			continue
		}
		if fields, isObject := value.(map[string]any); isObject {
			property.Default = nil // It applies only where nothing sets the object.
			preset(&property, fields, remark)
		} else {
			raw, _ := json.Marshal(value) // It was decoded from JSON.
			property.Default = &extv1.JSON{Raw: raw}
			property.Description = strings.TrimSpace(property.Description + " " + remark)
		}
		s.Properties[name] = property
	}
}

// fit translates a schema within maxSchemaBytes. If the result is too large, it drops the
// descriptions, and then the most deeply nested fields.
func fit(spec *extv1.JSONSchemaProps, patch bool) map[string]any {
	spec = withoutMachinery(spec)
	raw := translation{patch: patch, depth: math.MaxInt}.encode(spec)
	for _, depth := range []int{math.MaxInt, 8, 6, 4, 3, 2, 1, 0} {
		if len(raw) <= maxSchemaBytes {
			break
		}
		raw = translation{patch: patch, terse: true, depth: depth}.encode(spec)
	}
	var out map[string]any
	_ = utiljson.Unmarshal(raw, &out) // It was just encoded.
	return out
}

func (t translation) encode(spec *extv1.JSONSchemaProps) json.RawMessage {
	out := map[string]any{"$schema": draft04, "type": "object"}
	if t.depth > 0 {
		t.addFields(out, spec)
	}
	raw, _ := json.Marshal(out) // It holds only what was decoded from JSON.
	return raw
}

// node translates a schema. A removable value may be null.
func (t translation) node(s *extv1.JSONSchemaProps, removable bool) map[string]any {
	out := map[string]any{}
	addType(out, s, removable || s.Nullable)
	addLimits(out, s)
	if !t.terse {
		put(out, "title", s.Title)
		put(out, "description", s.Description)
	}
	if !t.patch {
		put(out, "default", s.Default)
	}
	if t.depth--; t.depth <= 0 {
		return out
	}
	if s.Type == "object" {
		t.addFields(out, s)
	}
	if s.Items != nil && s.Items.Schema != nil {
		t.patch = false // A list is replaced whole.
		out["items"] = t.node(s.Items.Schema, false)
	}
	return out
}

func (t translation) addFields(out map[string]any, s *extv1.JSONSchemaProps) {
	properties := map[string]any{}
	for name, property := range s.Properties {
		properties[name] = t.node(&property, t.patch)
	}
	if len(properties) > 0 {
		out["properties"] = properties
	}
	switch more := s.AdditionalProperties; {
	case more != nil && more.Schema != nil:
		out["additionalProperties"] = t.node(more.Schema, t.patch)
	case more != nil && more.Allows, s.XEmbeddedResource, s.XPreserveUnknownFields != nil && *s.XPreserveUnknownFields:
	default:
		out["additionalProperties"] = false
	}
	if required := requiredOf(s); len(required) > 0 && !t.patch {
		out["required"] = required
	}
}

// requiredOf returns the fields that must be given. The API server fills in
// defaults before it looks for the others.
func requiredOf(s *extv1.JSONSchemaProps) []string {
	names := slices.Compact(slices.Sorted(slices.Values(s.Required)))
	return slices.DeleteFunc(names, func(name string) bool { return s.Properties[name].Default != nil })
}

func addType(out map[string]any, s *extv1.JSONSchemaProps, nullable bool) {
	var types, values []any
	switch {
	case s.XIntOrString:
		types = []any{"integer", "string"}
	case s.Type != "":
		types = []any{s.Type}
	}
	seen := map[string]bool{"null": true}
	for _, v := range s.Enum {
		if len(v.Raw) > 0 && !seen[string(v.Raw)] {
			seen[string(v.Raw)] = true
			values = append(values, v)
		}
	}
	if nullable && types != nil {
		types = append(types, "null")
	}
	if nullable && values != nil {
		values = append(values, nil)
	}
	if len(types) == 1 {
		out["type"] = types[0]
	} else if types != nil {
		out["type"] = types
	}
	// An object is compared after its defaults are filled in.
	if values != nil && s.Type != "object" {
		out["enum"] = values
	}
}

func addLimits(out map[string]any, s *extv1.JSONSchemaProps) {
	put(out, "minimum", s.Minimum)
	put(out, "maximum", s.Maximum)
	put(out, "exclusiveMinimum", s.ExclusiveMinimum && s.Minimum != nil)
	put(out, "exclusiveMaximum", s.ExclusiveMaximum && s.Maximum != nil)
	if s.MultipleOf != nil && *s.MultipleOf > 0 {
		out["multipleOf"] = s.MultipleOf
	}
	for keyword, count := range map[string]*int64{
		"minLength": s.MinLength, "maxLength": s.MaxLength, "minItems": s.MinItems, "maxItems": s.MaxItems,
	} {
		if count != nil && *count >= 0 {
			out[keyword] = count
		}
	}
	put(out, "uniqueItems", s.XListType != nil && *s.XListType == "set")
	if !goOnlySyntax.MatchString(s.Pattern) {
		put(out, "pattern", s.Pattern)
	}
	if slices.Contains([]string{"date-time", "email", "hostname", "ipv4", "ipv6"}, s.Format) {
		out["format"] = s.Format
	}
}

// put sets a keyword, unless to its zero value.
func put[T comparable](out map[string]any, keyword string, value T) {
	var zero T
	if value != zero {
		out[keyword] = value
	}
}
