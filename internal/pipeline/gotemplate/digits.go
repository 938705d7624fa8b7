package gotemplate

import (
	"text/template"

	"github.com/tenon-dev/tenon/internal/pipeline/patch"
)

// withDigits makes the functions that turn values into text write whole numbers
// as digits. Arithmetic and fromJson give floats, which Go prints with exponents.
func withDigits(functions template.FuncMap) {
	for _, name := range []string{"print", "println", "cat", "quote", "squote", "html", "js", "urlquery"} {
		fn := functions[name].(func(...any) string)
		functions[name] = func(args ...any) string { return fn(patch.Clone(args).([]any)...) }
	}
	for _, name := range []string{"toStrings", "sortAlpha"} {
		fn := functions[name].(func(any) []string)
		functions[name] = func(list any) []string { return fn(patch.Clone(list)) }
	}
	toString, join := functions["toString"].(func(any) string), functions["join"].(func(string, any) string)
	dict := functions["dict"].(func(...any) map[string]any)

	functions["printf"] = patch.Sprintf
	functions["toString"] = func(value any) string { return toString(patch.Clone(value)) }
	functions["join"] = func(separator string, list any) string { return join(separator, patch.Clone(list)) }
	functions["dict"] = func(pairs ...any) map[string]any {
		for i := 0; i < len(pairs); i += 2 {
			pairs[i] = patch.Clone(pairs[i])
		}
		return dict(pairs...)
	}
}
