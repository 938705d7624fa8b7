package gotemplate

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"sync"
	"text/template"

	"github.com/Masterminds/sprig/v3"
)

// mutatingFunctions change their first argument. A template that calls none of them can share its data with the
// request.
var mutatingFunctions = []string{"set", "unset", "merge", "mustMerge", "mergeOverwrite", "mustMergeOverwrite"}

// library holds the functions that need no instance. It must not be changed.
var library = sync.OnceValue(func() template.FuncMap {
	functions := sprig.TxtFuncMap()
	for _, name := range []string{"env", "expandenv", "getHostByName"} {
		delete(functions, name)
	}
	maps.Copy(functions, template.FuncMap{
		// Naming Go's own functions here is what lets them be metered.
		"print":    fmt.Sprint,
		"println":  fmt.Sprintln,
		"html":     template.HTMLEscaper,
		"js":       template.JSEscaper,
		"urlquery": template.URLQueryEscaper,
		"eq":       equal,
		"ne": func(a, b any) (bool, error) {
			same, err := equal(a, b)
			return !same, err
		},

		// Sprig's come in random order, which would rewrite resources on every pass.
		"keys":   sortedKeys,
		"values": sortedValues,

		"toYaml":                    toYAML,
		"randomChoice":              func(choices ...string) (string, error) { return choose(choices, rand.IntN) },
		"setResourceNameAnnotation": func(name string) string { return annotationName + ": " + name },
		"getResourceCondition":      getResourceCondition,
		"getCredentialData":         getCredentialData,
	})
	withDigits(functions)
	return functions
})

func sortedKeys(dicts ...map[string]any) []string {
	keys := []string{}
	for _, dict := range dicts {
		keys = append(keys, slices.Sorted(maps.Keys(dict))...)
	}
	return keys
}

func sortedValues(dict map[string]any) []any {
	values := make([]any, 0, len(dict))
	for _, key := range sortedKeys(dict) {
		values = append(values, dict[key])
	}
	return values
}
