package form

import (
	"slices"
	"strings"
	"unicode"

	"github.com/tenon-dev/tenon/internal/catalog/ordering"
	"github.com/tenon-dev/tenon/internal/core/object"
)

// longText is the maxLength from which a string is taken to have several lines.
const longText = 2048

// controlFor falls back to YAML for whatever the other controls cannot hold, including an old value of another type.
func controlFor(s slot) Control {
	types := typesOf(s.schema)
	entries, isObject := s.old.(map[string]any)
	items, isList := s.old.([]any)
	closed := s.schema["additionalProperties"] == false
	switch {
	case slices.Equal(types, []string{"object"}) && (isObject || s.old == nil):
		if closed || len(object.Map(s.schema, "properties")) > 0 {
			return Group
		}
		if object.Map(s.schema, "additionalProperties") != nil && len(entries) <= maxRows {
			return Map
		}
	case slices.Equal(types, []string{"array"}) && (isList || s.old == nil):
		if object.Map(s.schema, "items") != nil && len(items) <= maxRows {
			return List
		}
	case isObject, isList, slices.Contains(types, "object"), slices.Contains(types, "array"):
	case len(choicesOf(s.schema)) > 0:
		return Select
	case slices.Equal(types, []string{"string"}) && object.Int(s.schema, "maxLength") >= longText:
		return Lines
	case len(types) > 0 && !slices.Contains(types, "boolean"):
		return Input
	}
	return YAML
}

// typesOf leaves out null. A schema with properties is an object's, even if it does not say so.
func typesOf(schema map[string]any) []string {
	types := ordering.TypesOf(schema)
	switch {
	case types == nil && schema["properties"] != nil:
		return []string{"object"}
	case schema["x-kubernetes-int-or-string"] == true:
		return []string{"integer", "string"}
	}
	return types
}

func choicesOf(schema map[string]any) []any {
	if schema["enum"] == nil && slices.Equal(typesOf(schema), []string{"boolean"}) {
		return []any{true, false}
	}
	return slices.Clone(object.Slice(schema, "enum"))
}

// rulesOf words a schema's bounds.
func rulesOf(schema map[string]any) string {
	var rules []string
	add := func(before, keyword, after string) {
		if _, isFlag := schema[keyword].(bool); schema[keyword] != nil && !isFlag {
			rules = append(rules, before+text(schema[keyword])+after)
		}
	}
	span := func(least, most, unit string) {
		if schema[least] != nil && schema[most] != nil {
			add(text(schema[least])+" to ", most, unit)
			return
		}
		add("at least ", least, unit)
		add("at most ", most, unit)
	}
	// Draft 4 has flags where later drafts have numbers.
	if above, below := schema["exclusiveMinimum"] == true, schema["exclusiveMaximum"] == true; above || below {
		add(map[bool]string{true: "more than ", false: "at least "}[above], "minimum", "")
		add(map[bool]string{true: "less than ", false: "at most "}[below], "maximum", "")
	} else {
		span("minimum", "maximum", "")
	}
	add("more than ", "exclusiveMinimum", "")
	add("less than ", "exclusiveMaximum", "")
	add("a multiple of ", "multipleOf", "")
	span("minLength", "maxLength", " characters")
	span("minItems", "maxItems", " items")
	add("in the format ", "format", "")
	add("must match ", "pattern", "")
	return Sentence(strings.Join(rules, ", "))
}

// Sentence gives a text a capital, unless it starts with the path of a field.
func Sentence(s string) string {
	if word, _, _ := strings.Cut(s, " "); strings.Contains(word, ".") {
		return s
	}
	for _, first := range s {
		return string(unicode.ToUpper(first)) + strings.TrimPrefix(s, string(first))
	}
	return ""
}

// labelFor spells a field's name as words: storageGB becomes "Storage GB", and backupDays "Backup days".
func labelFor(name string) string {
	var label strings.Builder
	runes := []rune(name)
	for i, r := range runes {
		// The s of allowedIPs starts no word.
		rest := runes[i+1:]
		startsWord := len(rest) > 0 && unicode.IsLower(rest[0]) && string(rest) != "s"
		switch {
		case r == '_':
			r = ' '
		case i > 0 && unicode.IsUpper(r) && runes[i-1] != '_' && (startsWord || !unicode.IsUpper(runes[i-1])):
			if label.WriteByte(' '); startsWord {
				r = unicode.ToLower(r)
			}
		}
		label.WriteRune(r)
	}
	return Sentence(label.String())
}

// Lenient returns a schema in which no field that has a default is required.
func Lenient(schema map[string]any) map[string]any {
	out := object.Without(schema, "required")
	required := slices.DeleteFunc(slices.Clone(object.Slice(schema, "required")), func(name any) bool {
		return object.Value(schema, "properties", text(name), "default") != nil
	})
	if len(required) > 0 {
		out["required"] = required
	}
	if items := object.Map(schema, "items"); items != nil {
		out["items"] = Lenient(items)
	}
	if properties := object.Without(object.Map(schema, "properties")); len(properties) > 0 {
		for name := range properties {
			properties[name] = Lenient(object.Map(properties, name))
		}
		out["properties"] = properties
	}
	return out
}
