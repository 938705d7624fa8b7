package patch

import (
	"fmt"
	"math"
	"strings"

	"github.com/pkg/errors"
)

// maxExactInt is the largest whole number that a float64 holds exactly.
const maxExactInt = 1 << 53

var errTooLarge = errors.Errorf("the result is larger than the limit of %d MiB", maxValueSize>>20)

// Clone returns a deep copy of a JSON value, with whole numbers as int64.
func Clone(value any) any {
	switch v := value.(type) {
	case map[string]any:
		return cloneObject(v)
	case []any:
		out := make([]any, len(v))
		for i, e := range v {
			out[i] = Clone(e)
		}
		return out
	case float64:
		if n, ok := wholeNumber(v); ok {
			return n
		}
	}
	return value
}

func cloneObject(object map[string]any) map[string]any {
	out := make(map[string]any, len(object))
	for k, e := range object {
		out[k] = Clone(e)
	}
	return out
}

// WithFloats returns the value as a function would receive it, with numbers as
// float64. Those that would lose digits stay as they are.
func WithFloats(value any) any {
	switch v := value.(type) {
	case map[string]any:
		out := make(map[string]any, len(v))
		for k, e := range v {
			out[k] = WithFloats(e)
		}
		return out
	case []any:
		out := make([]any, len(v))
		for i, e := range v {
			out[i] = WithFloats(e)
		}
		return out
	case int64:
		if -maxExactInt <= v && v <= maxExactInt {
			return float64(v)
		}
	}
	return value
}

func wholeNumber(f float64) (int64, bool) {
	if f != math.Trunc(f) || f < math.MinInt64 || f >= math.MaxInt64 {
		return 0, false
	}
	return int64(f), true
}

// dropNulls removes null fields, except inside arrays, as a merge patch does.
func dropNulls(object map[string]any) {
	for k, v := range object {
		switch v := v.(type) {
		case nil:
			delete(object, k)
		case map[string]any:
			dropNulls(v)
		}
	}
}

func isEmpty(value any) bool {
	switch v := value.(type) {
	case map[string]any:
		return len(v) == 0
	case []any:
		return len(v) == 0
	}
	return value == nil || value == "" || value == false || value == int64(0) || value == 0.0
}

// size estimates a value's length as text, with each scalar padded by pad.
func size(value any, pad int) int {
	n := 2
	switch v := value.(type) {
	case map[string]any:
		for k, e := range v {
			n += len(k) + pad + size(e, pad)
		}
	case []any:
		for _, e := range v {
			n += size(e, pad)
		}
	case string:
		n += len(v) + pad
	default:
		n += pad
	}
	return n
}

// text returns a value as Go's %v prints it, with whole numbers as digits.
func text(value any) string {
	if s, ok := value.(string); ok {
		return s
	}
	return fmt.Sprint(Clone(value))
}

// typeName describes a value without revealing it.
func typeName(value any) string {
	switch value.(type) {
	case nil:
		return "null"
	case string:
		return "a string"
	case bool:
		return "a boolean"
	case []any:
		return "an array"
	case map[string]any:
		return "an object"
	}
	return "a number"
}

func shorten(s string) string {
	if len(s) <= maxQuote {
		return s
	}
	return strings.ToValidUTF8(s[:maxQuote], "") + "..."
}
