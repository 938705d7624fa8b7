package gotemplate

import (
	"slices"
	"text/template"

	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/pipeline/patch"
)

// normalized returns a value with its whole numbers as integers, as object.Clone does. It copies only a value that
// would change, and few do.
func normalized(value any) any {
	if needsNormalizing(value) {
		return object.Clone(value)
	}
	return value
}

// needsNormalizing looks for a whole float, and for a nil dict or list, which would be written as null.
func needsNormalizing(value any) bool {
	switch v := value.(type) {
	case float64:
		_, whole := object.WholeNumber(v)
		return whole
	case []any:
		return v == nil || slices.ContainsFunc(v, needsNormalizing)
	case map[string]any:
		for _, item := range v {
			if needsNormalizing(item) {
				return true
			}
		}
		return v == nil
	}
	return false
}

// withDigits makes the functions that turn values into text write whole numbers
// as digits. Arithmetic and fromJson give floats, which Go prints with exponents.
func withDigits(functions template.FuncMap) {
	for _, name := range []string{"print", "println", "cat", "quote", "squote", "html", "js", "urlquery"} {
		fn := functions[name].(func(...any) string)
		functions[name] = func(args ...any) string {
			for i, arg := range args {
				args[i] = normalized(arg)
			}
			return fn(args...)
		}
	}
	for _, name := range []string{"toStrings", "sortAlpha"} {
		fn := functions[name].(func(any) []string)
		functions[name] = func(list any) []string { return fn(normalized(list)) }
	}
	toString, join := functions["toString"].(func(any) string), functions["join"].(func(string, any) string)
	dict := functions["dict"].(func(...any) map[string]any)

	functions["printf"] = patch.Sprintf
	functions["toString"] = func(value any) string { return toString(normalized(value)) }
	functions["join"] = func(separator string, list any) string { return join(separator, normalized(list)) }
	functions["dict"] = func(pairs ...any) map[string]any {
		for i := 0; i < len(pairs); i += 2 {
			pairs[i] = normalized(pairs[i])
		}
		return dict(pairs...)
	}
}
