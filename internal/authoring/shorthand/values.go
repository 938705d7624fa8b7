package shorthand

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/pkg/errors"
	extv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	kjson "k8s.io/apimachinery/pkg/util/json"

	"github.com/tenon-dev/tenon/internal/authoring/authored"
	"github.com/tenon-dev/tenon/internal/authoring/layout"
	"github.com/tenon-dev/tenon/internal/core/object"
)

func parseJSON(s *extv1.JSONSchemaProps, text string) (*extv1.JSON, error) {
	value, err := parseValue(s, text)
	return authored.Encode(value), err
}

// parseValue reads text as the schema's type, so that a string is never
// mistaken for anything else.
func parseValue(s *extv1.JSONSchemaProps, text string) (any, error) {
	switch s.Type {
	case "string":
		return text, nil
	case "boolean":
		if text != "true" && text != "false" {
			return nil, errors.Errorf("%q is not a boolean: write true or false", text)
		}
		return text == "true", nil
	case "number":
		return parseNumber(text)
	case "array", "object":
		return parseCollection(s, text)
	}
	n, err := strconv.ParseInt(text, 10, 64)
	switch {
	case err == nil:
		return n, nil
	case s.XIntOrString:
		return text, nil
	}
	return nil, errors.Errorf("%q is not a 64-bit integer: write a whole number, or change the type", text)
}

func parseNumber(text string) (float64, error) {
	n, err := strconv.ParseFloat(text, 64)
	if err != nil || math.IsNaN(n) || math.IsInf(n, 0) {
		return 0, errors.Errorf("%q is not a number: write one such as 2 or 0.5", text)
	}
	return n, nil
}

// parseCollection reads JSON, or a,b for a list and a=1,b=2 for a map.
func parseCollection(s *extv1.JSONSchemaProps, text string) (any, error) {
	element := authored.Element(s)
	if element == nil || element.Type == "array" || element.Type == "object" || strings.HasPrefix(text, "[") ||
		strings.HasPrefix(text, "{") {
		var value any
		if err := kjson.Unmarshal([]byte(text), &value); err != nil || value == nil {
			return nil, errors.Errorf("%q is not a %s: write it as JSON, in single quotes", text, authored.TypeName(s))
		}
		return value, nil
	}
	if s.Type == "array" {
		return parseList(element, text)
	}
	entries := map[string]any{}
	for _, entry := range splitList(text) {
		key, value, found := strings.Cut(entry, "=")
		if _, twice := entries[key]; !found || twice {
			return nil, errors.Errorf("%q is not a new entry of a map: write KEY=VALUE, with each key once", entry)
		}
		var err error
		if entries[key], err = parseValue(element, value); err != nil {
			return nil, err
		}
	}
	return entries, nil
}

func parseList(element *extv1.JSONSchemaProps, text string) ([]any, error) {
	items := []any{}
	for _, word := range splitList(text) {
		item, err := parseValue(element, word)
		if err != nil {
			return nil, err
		}
		items = append(items, item)
	}
	return items, nil
}

// splitList splits at each comma that has no backslash before it.
func splitList(text string) []string {
	if text == "" {
		return nil
	}
	var words []string
	for word := range strings.SplitSeq(text, ",") {
		if last := len(words) - 1; last >= 0 && strings.HasSuffix(words[last], `\`) {
			words[last] = strings.TrimSuffix(words[last], `\`) + "," + word
			continue
		}
		words = append(words, word)
	}
	return words
}

func parseEnum(s *extv1.JSONSchemaProps, text string) ([]extv1.JSON, error) {
	values, err := parseList(s, text)
	if err != nil {
		return nil, err
	}
	if len(values) == 0 {
		return nil, errors.New("it has no values: write enum=a,b")
	}
	members := make([]extv1.JSON, len(values))
	for i, value := range values {
		if slices.Contains(values[:i], value) {
			return nil, errors.Errorf("%s is listed twice: keep one", layout.JSON(value))
		}
		members[i] = *authored.Encode(value)
	}
	return members, nil
}

func parseBound(s *extv1.JSONSchemaProps, text string) (*float64, error) {
	n, err := parseNumber(text)
	switch {
	case err != nil:
		return nil, err
	case s.Type != "number" && n != math.Trunc(n):
		return nil, errors.Errorf("%s is not a whole number: round it, or use the type number", text)
	case s.Type != "number" && math.Abs(n) >= object.MaxExactInt:
		return nil, errors.Errorf("a schema cannot hold %s exactly: stay below %d, or leave the bound out",
			text, object.MaxExactInt)
	}
	return &n, nil
}

func parseCount(text string) (*int64, error) {
	n, err := strconv.ParseInt(text, 10, 64)
	if err != nil || n < 0 {
		return nil, errors.Errorf("%q is not a count: write a whole number, 0 or more", text)
	}
	return &n, nil
}
