package object

import (
	"math"
	"reflect"
	"slices"
	"strings"
)

// MaxExactInt is the largest whole number that a float64 holds exactly.
const MaxExactInt = 1 << 53

// MapScalars returns a deep copy of a JSON value, in which convert has replaced
// everything that is not a map or a list.
func MapScalars(value any, convert func(any) any) any {
	switch v := value.(type) {
	case map[string]any:
		out := make(map[string]any, len(v))
		for key, item := range v {
			out[key] = MapScalars(item, convert)
		}
		return out
	case []any:
		out := make([]any, len(v))
		for i, item := range v {
			out[i] = MapScalars(item, convert)
		}
		return out
	}
	return convert(value)
}

// Clone returns a deep copy of a JSON value, with whole numbers as int64.
func Clone(value any) any {
	return MapScalars(value, func(scalar any) any {
		if f, ok := scalar.(float64); ok {
			if n, whole := WholeNumber(f); whole {
				return n
			}
		}
		return scalar
	})
}

// CloneMap is Clone for a map. The result is never nil.
func CloneMap(m map[string]any) map[string]any { return Clone(m).(map[string]any) }

// WithFloats returns a deep copy of a JSON value as a function would receive it,
// with numbers as float64. Integers that would lose digits stay as they are.
func WithFloats(value any) any {
	return MapScalars(value, func(scalar any) any {
		if n, ok := scalar.(int64); ok && -MaxExactInt <= n && n <= MaxExactInt {
			return float64(n)
		}
		return scalar
	})
}

// WholeNumber returns f as an int64, and reports whether that is exact.
func WholeNumber(f float64) (int64, bool) {
	if f != math.Trunc(f) || f < math.MinInt64 || f >= math.MaxInt64 {
		return 0, false
	}
	return int64(f), true
}

// IsEmpty reports whether a value is null, false, zero, "", or a map or list
// without entries.
func IsEmpty(value any) bool {
	switch v := reflect.ValueOf(value); v.Kind() {
	case reflect.Invalid:
		return true
	case reflect.Map, reflect.Slice:
		return v.Len() == 0
	default:
		return v.IsZero()
	}
}

// DropNulls removes null fields from the maps in a JSON value, in place. It
// enters lists only if inLists is set. Null items of a list always stay.
func DropNulls(value any, inLists bool) {
	switch v := value.(type) {
	case map[string]any:
		for key, item := range v {
			if item == nil {
				delete(v, key)
			}
			DropNulls(item, inLists)
		}
	case []any:
		if inLists {
			for _, item := range v {
				DropNulls(item, inLists)
			}
		}
	}
}

// AnyString reports whether match accepts any string in a JSON value. With keys
// set, the keys of maps count too.
func AnyString(value any, keys bool, match func(string) bool) bool {
	switch v := value.(type) {
	case string:
		return match(v)
	case []any:
		return slices.ContainsFunc(v, func(item any) bool { return AnyString(item, keys, match) })
	case map[string]any:
		for key, item := range v {
			if keys && match(key) || AnyString(item, keys, match) {
				return true
			}
		}
	}
	return false
}

// JSONType returns the type of a value as schemas name it, such as "integer", or "null".
func JSONType(value any) string {
	switch value.(type) {
	case nil:
		return "null"
	case string:
		return "string"
	case bool:
		return "boolean"
	case int64:
		return "integer"
	case []any:
		return "array"
	case map[string]any:
		return "object"
	}
	return "number"
}

// TypeName names the type of a value for a message, such as "a string". Integers count as numbers.
func TypeName(value any) string {
	return WithArticle(strings.Replace(JSONType(value), "integer", "number", 1))
}

// WithArticle puts "a" or "an" before the name of a JSON type, and returns any other word as it is.
func WithArticle(jsonType string) string {
	switch jsonType {
	case "integer", "object", "array":
		return "an " + jsonType
	case "string", "number", "boolean":
		return "a " + jsonType
	}
	return jsonType
}

// JSONFields returns the types of a struct's fields by their JSON names, and nil for another type.
func JSONFields(t reflect.Type) map[string]reflect.Type {
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	if t.Kind() != reflect.Struct {
		return nil
	}
	known := map[string]reflect.Type{}
	for _, f := range reflect.VisibleFields(t) {
		if name, _, _ := strings.Cut(f.Tag.Get("json"), ","); name != "" {
			known[name] = f.Type
		}
	}
	return known
}
