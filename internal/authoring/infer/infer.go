// Package infer derives a schema from example values. It copies names and
// types, but no value: an example may hold a password.
package infer

import (
	"regexp"

	extv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/util/sets"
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

// named is Schema for the values of the field with that name.
func named(name string, values []any) extv1.JSONSchemaProps {
	var items []any
	var objects []map[string]any
	types := sets.New[string]()
	for _, value := range values {
		switch v := value.(type) {
		case []any:
			items = append(items, v...)
		case map[string]any:
			objects = append(objects, v)
		}
		types.Insert(object.JSONType(value))
	}
	nullable := types.Has("null")
	types.Delete("null")
	if types.Has("number") {
		types.Delete("integer")
	}
	var s extv1.JSONSchemaProps
	switch {
	case types.Equal(sets.New("integer", "string")):
		s.XIntOrString = true
	case len(types) != 1:
		s.XPreserveUnknownFields = ptr.To(true)
	case types.Has("array"):
		s.Type, s.Items = "array", &extv1.JSONSchemaPropsOrArray{Schema: ptr.To(Schema(items...))}
	case types.Has("object"):
		s = objectOrMap(name, objects)
	default:
		s.Type, _ = types.PopAny()
	}
	s.Nullable = nullable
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
		values := &extv1.JSONSchemaPropsOrBool{Allows: true, Schema: ptr.To(Schema(all...))}
		return extv1.JSONSchemaProps{Type: "object", AdditionalProperties: values}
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
