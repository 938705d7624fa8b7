// Package infer derives a schema from example values. It copies names and
// types, but no value: an example may hold a password.
package infer

import (
	"regexp"

	extv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/utils/ptr"

	"github.com/tenon-dev/tenon/internal/core/object"
)

var identifier = regexp.MustCompile(`^\w[\w-]*$`)

// Schema returns a schema that accepts all the values and loses nothing of them.
func Schema(values ...any) extv1.JSONSchemaProps { return named("", values) }

// Object is Schema for objects whose keys are known to be fields, not data.
func Object(objects ...map[string]any) extv1.JSONSchemaProps {
	s := extv1.JSONSchemaProps{Type: "object", Properties: map[string]extv1.JSONSchemaProps{}}
	for name, values := range byKey(objects) {
		s.Properties[name] = named(name, values)
	}
	return s
}

// A sample is the values seen for one field, sorted by type.
type sample struct {
	types   map[string]bool
	hasNull bool
	items   []any
	objects []map[string]any
}

func survey(values []any) sample {
	s := sample{types: map[string]bool{}}
	for _, value := range values {
		switch v := value.(type) {
		case []any:
			s.items = append(s.items, v...)
		case map[string]any:
			s.objects = append(s.objects, v)
		}
		s.types[object.JSONType(value)] = true
	}
	s.hasNull = s.types["null"]
	delete(s.types, "null")
	if s.types["number"] {
		delete(s.types, "integer")
	}
	return s
}

func named(name string, values []any) extv1.JSONSchemaProps {
	seen := survey(values)
	var s extv1.JSONSchemaProps
	switch {
	case len(seen.types) == 2 && seen.types["integer"] && seen.types["string"]:
		s.XIntOrString = true
	case len(seen.types) != 1:
		s.XPreserveUnknownFields = ptr.To(true)
	case seen.types["array"]:
		s.Type, s.Items = "array", &extv1.JSONSchemaPropsOrArray{Schema: ptr.To(Schema(seen.items...))}
	case seen.types["object"]:
		s = objectOrMap(name, seen.objects)
	default:
		for s.Type = range seen.types {
			break
		}
	}
	s.Nullable = seen.hasNull
	return s
}

func objectOrMap(name string, objects []map[string]any) extv1.JSONSchemaProps {
	isMap := name == "labels" || name == "annotations" || name == "matchLabels" || name == "nodeSelector" || name == "tags"
	var all []any
	for key, values := range byKey(objects) {
		isMap = isMap || !identifier.MatchString(key)
		all = append(all, values...)
	}
	switch {
	case len(all) == 0:
		return extv1.JSONSchemaProps{Type: "object", XPreserveUnknownFields: ptr.To(true)}
	case isMap:
		return extv1.JSONSchemaProps{
			Type: "object", AdditionalProperties: &extv1.JSONSchemaPropsOrBool{Allows: true, Schema: ptr.To(Schema(all...))},
		}
	}
	return Object(objects...)
}

func byKey(objects []map[string]any) map[string][]any {
	values := map[string][]any{}
	for _, object := range objects {
		for key, value := range object {
			values[key] = append(values[key], value)
		}
	}
	return values
}
