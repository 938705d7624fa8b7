package patch

import (
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strings"

	kjson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/tenon-dev/tenon/internal/compose/step"
)

// DecodeInput decodes a step's JSON input into a pointer to a struct, and
// returns whether it could. No schema covers an input, so this does a schema's
// job: a value of the wrong type is an error and an unknown field a warning,
// each with its path.
func DecodeInput(input []byte, into any, at *field.Path, report *step.Report) bool {
	if len(input) == 0 {
		report.Errorf(at, "is required: this function does nothing without input")
		return false
	}
	var doc any
	if err := kjson.Unmarshal(input, &doc); err != nil {
		report.Errorf(at, "is not valid JSON: %v", err)
		return false
	}
	before := len(report.Errors)
	checkShape(doc, reflect.TypeOf(into), at, report)
	if len(report.Errors) > before {
		return false
	}
	if err := kjson.Unmarshal(input, into); err != nil {
		report.Errorf(at, "cannot be read: %v", err)
		return false
	}
	return true
}

var unmarshaler = reflect.TypeFor[json.Unmarshaler]()

func checkShape(value any, t reflect.Type, at *field.Path, report *step.Report) {
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	if value == nil || reflect.PointerTo(t).Implements(unmarshaler) {
		return
	}
	var want string
	switch t.Kind() {
	case reflect.Struct, reflect.Map:
		object, ok := value.(map[string]any)
		checkFields(object, t, at, report)
		want = when(!ok, "an object")
	case reflect.Slice:
		array, ok := value.([]any)
		for i, e := range array {
			checkShape(e, t.Elem(), at.Index(i), report)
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
}

func checkFields(object map[string]any, t reflect.Type, at *field.Path, report *step.Report) {
	if t.Kind() == reflect.Map {
		for key, value := range object {
			checkShape(value, t.Elem(), at.Key(key), report)
		}
		return
	}
	known := map[string]reflect.Type{}
	for _, f := range reflect.VisibleFields(t) {
		if name, _, _ := strings.Cut(f.Tag.Get("json"), ","); name != "" {
			known[name] = f.Type
		}
	}
	for key, value := range object {
		if fieldType, ok := known[key]; ok {
			checkShape(value, fieldType, at.Child(key), report)
			continue
		}
		report.Warnf(at.Child(key), "is unknown and ignored; the fields here are %s", strings.Join(slices.Sorted(maps.Keys(known)), ", "))
	}
}
