package gotemplate

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"reflect"
	"slices"
	"sync"
	"text/template"

	"github.com/Masterminds/sprig/v3"
	"github.com/pkg/errors"

	"github.com/tenon-dev/tenon/internal/pipeline/extraresources"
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

// helpers returns the functions that use the instance.
func (in *instance) helpers() template.FuncMap {
	return template.FuncMap{
		"include":      in.include,
		"fromYaml":     func(text string) (any, error) { return in.read(text, in.fromYAML) },
		"mustFromJson": func(text string) (any, error) { return in.read(text, fromJSON) },
		"fromJson": func(text string) (any, error) {
			value, err := in.read(text, fromJSON)
			if !errors.As(err, new(placeError)) && !errors.As(err, new(limitError)) {
				err = nil // As in Sprig, what is not JSON gives nil.
			}
			return value, err
		},

		"merge":              in.merger(false),
		"mustMerge":          in.merger(false),
		"mergeOverwrite":     in.merger(true),
		"mustMergeOverwrite": in.merger(true),

		"getCompositeResource": func(req map[string]any) (map[string]any, error) {
			return extract[map[string]any](in, req, "observed", "composite", "resource")
		},
		"getComposedResource": func(req map[string]any, name string) (map[string]any, error) {
			return extract[map[string]any](in, req, "observed", "resources", name, "resource")
		},
		"getComposedConnectionDetails": func(req map[string]any, name string) (map[string]any, error) {
			return extract[map[string]any](in, req, "observed", "resources", name, "connectionDetails")
		},
		"getExtraResources": func(req map[string]any, name string) ([]any, error) {
			return extract[[]any](in, req, "requiredResources", name, "items")
		},
		"getExtraResourcesFromContext": func(req map[string]any, name string) ([]any, error) {
			return extract[[]any](in, req, "context", extraresources.ContextKey, name, "items")
		},
	}
}

// read parses a helper's argument. One that is all data is parsed on purpose;
// in one that the template has put together, data stays in its place.
func (in *instance) read(text string, parse parser) (any, error) {
	if t := in.trace(text); t.isMixed() {
		return in.confine(t, parse)
	}
	return parse(text, false)
}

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

// equal decides as Go's eq does. That one prints lists and dicts in its errors,
// which reveals secrets and never ends for a dict that contains itself.
func equal(a any, others ...any) (bool, error) {
	if len(others) == 0 {
		return false, errors.New("missing argument for comparison")
	}
	for _, b := range others {
		if same, err := equalPair(reflect.ValueOf(a), reflect.ValueOf(b)); same || err != nil {
			return same, err
		}
	}
	return false, nil
}

func equalPair(a, b reflect.Value) (bool, error) {
	switch {
	case !a.IsValid() || !b.IsValid():
		return isNil(a) && isNil(b), nil
	case a.CanInt() && b.CanInt():
		return a.Int() == b.Int(), nil
	case a.CanInt() && b.CanUint():
		return a.Int() >= 0 && uint64(a.Int()) == b.Uint(), nil
	case a.CanUint() && b.CanInt():
		return equalPair(b, a)
	case a.CanUint() && b.CanUint():
		return a.Uint() == b.Uint(), nil
	case a.Kind() != b.Kind():
		return false, errors.Errorf("incompatible types for comparison: %s and %s", a.Type(), b.Type())
	case a.Kind() == reflect.String:
		return a.String() == b.String(), nil
	case isNil(a) || isNil(b):
		return isNil(a) == isNil(b), nil
	case !b.Type().Comparable():
		return false, errors.Errorf("cannot compare values of type %s: use deepEqual", b.Type())
	}
	return a.Equal(b), nil
}

func isNil(v reflect.Value) bool {
	switch v.Kind() {
	case reflect.Invalid:
		return true
	case reflect.Map, reflect.Slice, reflect.Pointer:
		return v.IsNil()
	default:
		return false
	}
}
