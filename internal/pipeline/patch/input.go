package patch

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/pkg/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	kjson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/validation/field"
	strictjson "sigs.k8s.io/json"

	"github.com/tenon-dev/tenon/internal/core/suggest"
	"github.com/tenon-dev/tenon/internal/pipeline/step"
)

// DecodeInput decodes a step's JSON input into a pointer to a struct, and
// returns whether it could. No schema covers an input, so this does a schema's
// job: it reports each value of the wrong type, and each unknown or repeated
// field, with its path. After the last two it still decodes, so that the caller
// can report the input's other mistakes too.
func DecodeInput(input []byte, into any, at *field.Path, report *step.Report) bool {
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
	// An input that is decoded as a plain document has been decoded as a struct too.
	if object, ok := doc.(map[string]any); ok && reflect.TypeOf(into).Elem().Kind() == reflect.Struct {
		checkMetadata(object["metadata"], at.Child("metadata"), report)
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
func checkMetadata(value any, at *field.Path, report *step.Report) {
	metadata, _ := value.(map[string]any)
	known := fieldsOf(reflect.TypeFor[metav1.ObjectMeta]())
	for key := range metadata {
		if known[key] == nil {
			report.Unknownf(at.Child(key), "%s", unknownField(key, known))
		}
	}
}

var unmarshaler = reflect.TypeFor[json.Unmarshaler]()

// checkShape returns whether every value has the right type.
func checkShape(value any, t reflect.Type, at *field.Path, report *step.Report) bool {
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	if value == nil || reflect.PointerTo(t).Implements(unmarshaler) {
		return true
	}
	want, typed := "", true
	switch t.Kind() {
	case reflect.Struct, reflect.Map:
		object, ok := value.(map[string]any)
		typed = checkFields(object, t, at, report)
		want = when(!ok, "an object")
	case reflect.Slice:
		array, ok := value.([]any)
		for i, e := range array {
			typed = checkShape(e, t.Elem(), at.Index(i), report) && typed
		}
		want = when(!ok, "an array")
	case reflect.String:
		_, ok := value.(string)
		want = when(!ok, "a string in quotes")
	case reflect.Bool:
		_, ok := value.(bool)
		want = when(!ok, "true or false")
	case reflect.Int, reflect.Int32, reflect.Int64:
		_, ok := value.(int64)
		want = when(!ok, "a whole number")
	default:
	}
	if want != "" {
		report.Errorf(at, "must be %s, not %s", want, typeName(value))
	}
	return typed && want == ""
}

func checkFields(object map[string]any, t reflect.Type, at *field.Path, report *step.Report) bool {
	typed, known := true, fieldsOf(t)
	for key, value := range object {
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

// fieldsOf returns the types of a struct's fields by their JSON names, and nil for another type.
func fieldsOf(t reflect.Type) map[string]reflect.Type {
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

// unknownField words the mistake of a key that is not among the known fields.
func unknownField(key string, known map[string]reflect.Type) string {
	names := slices.Sorted(maps.Keys(known))
	for _, name := range names {
		if fieldsOf(known[name])[key] != nil {
			return "is unknown here: move it under " + name
		}
	}
	if meant := cmp.Or(suggest.Likeliest(key, names), suggest.Closest(key, names)); meant != "" {
		return fmt.Sprintf("is unknown: did you mean %q?", meant)
	}
	return "is unknown; the fields here are " + strings.Join(names, ", ")
}
