package validate

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/crossplane/crossplane-runtime/v2/pkg/fieldpath"
	structuralschema "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"

	"github.com/tenon-dev/tenon/internal/offline"
	"github.com/tenon-dev/tenon/internal/resource"
	"github.com/tenon-dev/tenon/internal/suggest"
)

// A shape is the schema of a value. Nil stands for a value that may be anything.
type shape = structuralschema.Structural

// The types of JSON, as schemas name them.
const (
	typeString  = "string"
	typeInteger = "integer"
	typeNumber  = "number"
	typeBoolean = "boolean"
	typeObject  = "object"
	typeArray   = "array"
)

const wildcard = "*"

func shapeOf(jsonType string) *shape {
	return &shape{Generic: structuralschema.Generic{Type: jsonType}, Extensions: structuralschema.Extensions{XPreserveUnknownFields: jsonType == typeObject}}
}

// typeOf returns "" if the type is not fixed.
func typeOf(s *shape) string {
	if s == nil {
		return ""
	}
	return s.Type
}

func typeOfValue(value any) string {
	switch value.(type) {
	case string:
		return typeString
	case int64:
		return typeInteger
	case float64:
		return typeNumber
	case bool:
		return typeBoolean
	case map[string]any:
		return typeObject
	case []any:
		return typeArray
	}
	return ""
}

// a puts the article before a type.
func a(jsonType string) string {
	switch jsonType {
	case typeInteger, typeObject, typeArray:
		return "an " + jsonType
	case typeString, typeNumber, typeBoolean:
		return "a " + jsonType
	}
	return jsonType
}

func enumOf(s *shape) []string {
	if s == nil || s.ValueValidation == nil {
		return nil
	}
	var values []string
	for _, e := range s.ValueValidation.Enum {
		if text, ok := e.Object.(string); ok {
			values = append(values, text)
		}
	}
	return values
}

// asResource adds the fields that every object has, whatever its schema says.
func asResource(s *shape) *shape {
	out := *s
	out.Properties = map[string]shape{}
	maps.Copy(out.Properties, s.Properties)
	out.Properties["apiVersion"], out.Properties["kind"] = *shapeOf(typeString), *shapeOf(typeString)
	if metadata, err := offline.Metadata(); err == nil {
		out.Properties["metadata"] = *metadata
	}
	return &out
}

// resolve returns the shape of what is at a path in a kind, or why nothing can
// be there. wild says whether [*] stands for every item.
func resolve(kind *offline.Kind, path fieldpath.Segments, wild bool) (*shape, *problem) {
	if kind == nil {
		return nil, nil
	}
	trail := []*shape{asResource(kind.Schema)}
	for i, segment := range path {
		next, ok := child(trail[i], segment, wild)
		if !ok {
			p := deadEnd(kind.GVK.Kind, path, trail)
			return nil, &p
		}
		if next == nil {
			return nil, nil
		}
		if next.XEmbeddedResource {
			next = asResource(next)
		}
		trail = append(trail, next)
	}
	return trail[len(path)], nil
}

func child(s *shape, segment fieldpath.Segment, wild bool) (*shape, bool) {
	every := wild && segment.Field == wildcard
	switch {
	case s.Type == typeArray:
		return s.Items, every || segment.Type == fieldpath.SegmentIndex
	case s.Type != typeObject:
		return nil, s.Type == "" && !s.XIntOrString
	case segment.Type == fieldpath.SegmentIndex:
		return nil, false
	}
	if property, ok := s.Properties[segment.Field]; ok {
		return &property, true
	}
	if s.AdditionalProperties != nil {
		return s.AdditionalProperties.Structural, true
	}
	return nil, s.XPreserveUnknownFields || every
}

// deadEnd says why a path cannot go on from the last shape of a trail.
func deadEnd(kind string, path fieldpath.Segments, trail []*shape) problem {
	i := len(trail) - 1
	s, here := trail[i], cmp.Or(path[:i].String(), "the root")
	switch {
	case s.Type == typeArray && path[i].Field == wildcard:
		return problemf("%s of %s is an array, and [*] works only in toFieldPath: pick an item, as in %[1]s[0]", here, kind)
	case s.Type == typeArray:
		return problemf("%s of %s is an array, and has no field %s: pick an item, as in %[1]s[0]", here, kind, path[i].Field)
	case path[i].Type == fieldpath.SegmentIndex:
		return problemf("%s of %s is %s, not an array", here, kind, a(cmp.Or(s.Type, "a single value"))).meant(slices.Concat(path[:i], path[i+1:]).String())
	case s.Type != typeObject && i > 0 && trail[i-1].AdditionalProperties != nil:
		key := fieldpath.Field(path[i-1:].String())
		return problemf("%s of %s is %s, and has no fields: put a key with dots in brackets", here, kind, a(cmp.Or(s.Type, "a single value"))).
			meant(slices.Concat(path[:i-1], fieldpath.Segments{key}).String())
	case s.Type != typeObject:
		return problemf("%s of %s is %s, and has no field %s", here, kind, a(cmp.Or(s.Type, "a single value")), path[i].Field)
	}

	if _, generated := s.Properties[resource.FieldComposition]; generated && path[i].Field == resource.FieldPublishTo {
		return problem{doubtful: true, message: "Tenon has no external secret stores, and only a CRD taken over from Crossplane v1 has this field: use writeConnectionSecretToRef"}
	}
	p, names := problemf("%s has no field %s", kind, path[:i+1]), slices.Sorted(maps.Keys(s.Properties))
	if near := suggest.Nearest(path[i].Field, names); near != "" {
		return p.meant(near)
	}
	if guess := cmp.Or(elsewhere(path, trail), suggest.Likeliest(path[i].Field, names)); guess != "" {
		return p.meant(guess)
	}
	if names = slices.DeleteFunc(names, func(name string) bool { return i == 1 && resource.IsMachinery(name) }); len(names) == 0 {
		return problemf("%s: declare it in the schema of %s", p.message, here)
	}
	return problemf("%s: %s has %s", p.message, here, listed(names, "and"))
}

// elsewhere finds a field that is written a level too high or too low: the only
// one of its name under the nearest object around it that has any.
func elsewhere(path fieldpath.Segments, trail []*shape) string {
	for _, from := range []int{len(trail) - 1, len(path) - 1} {
		// What is meant for the spec is not in the status, nor the reverse.
		for i := len(trail) - 1; i >= min(1, len(trail)-1); i-- {
			found := fieldsNamed(trail[i], path[from].Field, path[:i])
			if len(found) == 1 {
				return slices.Concat(found[0], path[from+1:]).String()
			}
			if len(found) > 1 {
				break
			}
		}
	}
	return ""
}

func fieldsNamed(s *shape, name string, at fieldpath.Segments) []fieldpath.Segments {
	var found []fieldpath.Segments
	for key, property := range s.Properties {
		path := slices.Concat(at, fieldpath.Segments{fieldpath.Field(key)})
		if strings.EqualFold(key, name) {
			found = append(found, path)
		} else if !resource.IsMachinery(key) {
			found = append(found, fieldsNamed(&property, name, path)...)
		}
	}
	return found
}
