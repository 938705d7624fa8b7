package step

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/pkg/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	kjson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/validation/field"
	strictjson "sigs.k8s.io/json"

	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/core/suggest"
)

// A Problem is something wrong with one field of a Composition.
type Problem struct {
	// Path starts at the Composition's root.
	Path    string
	Message string
}

func (p Problem) String() string { return p.Path + ": " + p.Message }

// A Report collects the problems found while compiling, so that an author sees
// all of them at once. A step that added an error must not be run.
type Report struct {
	Errors   []Problem
	Warnings []Problem
	// Lenient makes Unknownf record warnings.
	Lenient bool
}

// Unknownf records a field, key or value that Tenon does not know. That is an
// error, except in a revision that an earlier release ran.
func (r *Report) Unknownf(at *field.Path, format string, args ...any) {
	if !r.Lenient {
		r.Errorf(at, format, args...)
		return
	}
	r.Warnf(at, format+" (an earlier release ran this revision; the next edit must mend this)", args...)
}

// Errorf records a mistake that stops the Composition from being used.
func (r *Report) Errorf(at *field.Path, format string, args ...any) {
	r.Errors = append(r.Errors, Problem{Path: at.String(), Message: fmt.Sprintf(format, args...)})
}

// Warnf records a problem that leaves the Composition usable.
func (r *Report) Warnf(at *field.Path, format string, args ...any) {
	r.Warnings = append(r.Warnings, Problem{Path: at.String(), Message: fmt.Sprintf(format, args...)})
}

var pathIndex = regexp.MustCompile(`\[\d+\]`)

// Sort orders the problems by path, with [2] before [10].
func (r *Report) Sort() {
	keys := map[string]string{}
	for _, p := range slices.Concat(r.Errors, r.Warnings) {
		keys[p.Path] = pathIndex.ReplaceAllStringFunc(p.Path, func(i string) string { return fmt.Sprintf("%12s", i) })
	}
	byPath := func(a, b Problem) int { return strings.Compare(keys[a.Path], keys[b.Path]) }
	slices.SortStableFunc(r.Errors, byPath)
	slices.SortStableFunc(r.Warnings, byPath)
}

// An InputHeader holds the fields that every input may have. The step's function
// says how to read an input, so their values do not matter.
type InputHeader struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Metadata   any    `json:"metadata"`
}

// CompileTTL parses an input's optional time to live.
func CompileTTL(text string, at *field.Path, report *Report) time.Duration {
	if text == "" {
		return 0
	}
	ttl, err := time.ParseDuration(text)
	if err != nil {
		report.Errorf(at, "%q is not a duration: write it like 90s or 5m", text)
	}
	return ttl
}

// DecodeInput decodes a step's JSON input into a pointer to a struct, and
// returns whether it could. No schema covers an input, so this does a schema's
// job: it reports each value of the wrong type, and each unknown or repeated
// field, with its path. After the last two it still decodes, so that the caller
// can report the input's other mistakes too.
func DecodeInput(input []byte, into any, at *field.Path, report *Report) bool {
	if len(input) == 0 {
		report.Errorf(at, "is required: this function does nothing without input")
		return false
	}
	var doc any
	repeats, err := strictjson.UnmarshalStrict(input, &doc, strictjson.DisallowDuplicateFields)
	if err != nil {
		report.Errorf(at, "is not valid JSON: %v", err)
		return false
	}
	typed := checkShape(doc, reflect.TypeOf(into), at, report)
	// A caller that decodes into a plain document has decoded into a struct first, so these are already
	// reported.
	if fields, ok := doc.(map[string]any); ok && reflect.TypeOf(into).Elem().Kind() == reflect.Struct {
		checkMetadata(fields["metadata"], at.Child("metadata"), report)
		for _, repeat := range repeats {
			if f := strictjson.FieldError(nil); errors.As(repeat, &f) {
				report.Unknownf(at.Child(f.FieldPath()), "is repeated: keep one")
			}
		}
	}
	if !typed {
		return false
	}
	if err := kjson.Unmarshal(input, into); err != nil {
		report.Errorf(at, "cannot be read: %v", err)
		return false
	}
	return true
}

// checkMetadata finds fields that are indented under an input's metadata by
// mistake. Nothing reads the metadata, so the types of its values do not matter.
func checkMetadata(value any, at *field.Path, report *Report) {
	metadata, _ := value.(map[string]any)
	known := object.JSONFields(reflect.TypeFor[metav1.ObjectMeta]())
	for key := range metadata {
		if known[key] == nil {
			report.Unknownf(at.Child(key), "%s", unknownField(key, known))
		}
	}
}

var unmarshaler = reflect.TypeFor[json.Unmarshaler]()

// checkShape returns whether every value has the right type.
func checkShape(value any, t reflect.Type, at *field.Path, report *Report) bool {
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	if value == nil || reflect.PointerTo(t).Implements(unmarshaler) {
		return true
	}
	var want string
	ok, typed := true, true
	switch t.Kind() {
	case reflect.Struct, reflect.Map:
		var fields map[string]any
		fields, ok = value.(map[string]any)
		want, typed = "an object", checkFields(fields, t, at, report)
	case reflect.Slice:
		var items []any
		items, ok = value.([]any)
		want = "an array"
		for i, item := range items {
			typed = checkShape(item, t.Elem(), at.Index(i), report) && typed
		}
	case reflect.String:
		want, ok = "a string in quotes", is[string](value)
	case reflect.Bool:
		want, ok = "true or false", is[bool](value)
	case reflect.Int, reflect.Int32, reflect.Int64:
		want, ok = "a whole number", is[int64](value)
	default:
	}
	if !ok {
		report.Errorf(at, "must be %s, not %s", want, object.TypeName(value))
	}
	return typed && ok
}

func is[T any](value any) bool {
	_, ok := value.(T)
	return ok
}

func checkFields(fields map[string]any, t reflect.Type, at *field.Path, report *Report) bool {
	typed, known := true, object.JSONFields(t)
	for key, value := range fields {
		switch {
		case t.Kind() == reflect.Map:
			typed = checkShape(value, t.Elem(), at.Key(key), report) && typed
		case known[key] != nil:
			typed = checkShape(value, known[key], at.Child(key), report) && typed
		default:
			report.Unknownf(at.Child(key), "%s", unknownField(key, known))
		}
	}
	return typed
}

// unknownField words the mistake of a key that is not among the known fields.
func unknownField(key string, known map[string]reflect.Type) string {
	names := slices.Sorted(maps.Keys(known))
	for _, name := range names {
		if object.JSONFields(known[name])[key] != nil {
			return "is unknown here: move it under " + name
		}
	}
	if meant := cmp.Or(suggest.Likeliest(key, names), suggest.Closest(key, names)); meant != "" {
		return fmt.Sprintf("is unknown: did you mean %q?", meant)
	}
	return "is unknown; the fields here are " + strings.Join(names, ", ")
}
