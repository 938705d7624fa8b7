package patch

import (
	"fmt"
	"slices"
	"strings"
)

// Sprintf is fmt.Sprintf for JSON values. A number suits the verbs for integers,
// floats and strings alike, since JSON gives an author no way to tell which a
// field will be, and a whole one is written as digits.
func Sprintf(format string, args ...any) string {
	isText := func(arg any) bool { _, ok := arg.(string); return ok }
	if !slices.ContainsFunc(args, func(arg any) bool { return !isText(arg) }) {
		return fmt.Sprintf(format, args...)
	}
	// An argument without a verb stays as it is: fmt takes it for a width, or
	// prints its type.
	uses, adapted := make([]use, len(args)), make([]any, len(args))
	for i := range args {
		adapted[i] = &uses[i]
	}
	// fmt ends its result with "type=value" for each surplus argument.
	_, surplus, _ := strings.Cut(fmt.Sprintf(format, adapted...), "%!(EXTRA ")
	formatted := len(args) - strings.Count(surplus, "=")
	for i, arg := range args {
		if adapted[i] = arg; i < formatted && bool(uses[i]) {
			adapted[i] = withNumbers(arg)
		}
	}
	return fmt.Sprintf(format, adapted...)
}

// A use stands for an argument, and notes whether a verb formats it.
type use bool

// Format implements fmt.Formatter.
func (u *use) Format(fmt.State, rune) { *u = true }

func withNumbers(value any) any {
	switch v := value.(type) {
	case map[string]any:
		out := make(map[string]any, len(v))
		for k, e := range v {
			out[k] = withNumbers(e)
		}
		return out
	case []any:
		out := make([]any, len(v))
		for i, e := range v {
			out[i] = withNumbers(e)
		}
		return out
	case int:
		return number{int64(v)}
	case int64, float64:
		return number{v}
	}
	return value
}

// A number is an int64 or a float64 that takes the type of its verb.
type number struct{ value any }

// Format implements fmt.Formatter.
func (n number) Format(state fmt.State, verb rune) {
	value := Clone(n.value)
	switch whole, isWhole := value.(int64); {
	case isWhole && strings.ContainsRune("eEfFgG", verb):
		value = float64(whole)
	case verb == 's' || verb == 'q':
		value = text(value)
	}
	_, _ = fmt.Fprintf(state, fmt.FormatString(state, verb), value)
}
