// Package schemapath follows a field path through a kind's schema, and says what
// was probably meant by one that leads nowhere.
package schemapath

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/crossplane/crossplane-runtime/v2/pkg/fieldpath"
	structuralschema "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/core/suggest"
)

// A shape is the schema of a value. Nil stands for a value that may be anything.
type shape = structuralschema.Structural

// A Kind is what paths are followed in.
type Kind struct {
	// Name is what messages call it.
	Name   string
	Schema *structuralschema.Structural
	// Metadata is the schema of an object's metadata. If it is nil, only the
	// names of the fields there are checked.
	Metadata *structuralschema.Structural
}

// A NotFound says why a schema has no field at a path.
type NotFound struct {
	Message string
	// Suggestion is the field or the path that was probably meant.
	Suggestion string
	// Siblings are the fields that Parent does have, if there is no suggestion.
	Parent   string
	Siblings []string
	// InSomeClusters says that the field exists in some clusters, so the path may be right.
	InSomeClusters bool
}

func notFoundf(format string, args ...any) NotFound {
	return NotFound{Message: fmt.Sprintf(format, args...)}
}

func (d NotFound) suggesting(suggestion string) NotFound {
	d.Suggestion = suggestion
	return d
}

// Resolve returns the schema of what is at a path, which is nil if that may be
// anything, or why nothing can be there. wild says whether [*] stands for every item.
func (k Kind) Resolve(path fieldpath.Segments, wild bool) (*structuralschema.Structural, *NotFound) {
	trail := []*shape{k.asResource(k.Schema)}
	for i, segment := range path {
		next, ok := child(trail[i], segment, wild)
		if !ok {
			end := explainNotFound(k.Name, path, trail)
			return nil, &end
		}
		if next == nil {
			return nil, nil
		}
		if next.XEmbeddedResource {
			next = k.asResource(next)
		}
		trail = append(trail, next)
	}
	return trail[len(path)], nil
}

// asResource adds the fields that every object has, whatever its schema says.
func (k Kind) asResource(s *shape) *shape {
	out, text := *s, shape{Generic: structuralschema.Generic{Type: "string"}}
	out.Properties = map[string]shape{}
	maps.Copy(out.Properties, s.Properties)
	out.Properties["apiVersion"], out.Properties["kind"] = text, text
	out.Properties["metadata"] = *cmp.Or(k.Metadata, metadataFields())
	return &out
}

var metadataFields = sync.OnceValue(func() *shape {
	s := &shape{Generic: structuralschema.Generic{Type: "object"}, Properties: map[string]shape{}}
	for name := range object.JSONFields(reflect.TypeFor[metav1.ObjectMeta]()) {
		s.Properties[name] = shape{}
	}
	return s
})

func child(s *shape, segment fieldpath.Segment, wild bool) (*shape, bool) {
	every := wild && segment.Field == "*"
	switch {
	case s.Type == "array":
		return s.Items, every || segment.Type == fieldpath.SegmentIndex
	case s.Type != "object":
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

// explainNotFound says why a path cannot be followed further. trail holds the schemas along it so far.
func explainNotFound(kind string, path fieldpath.Segments, trail []*shape) NotFound {
	i := len(trail) - 1
	s, here := trail[i], cmp.Or(path[:i].String(), "the root")
	what := object.WithArticle(cmp.Or(s.Type, "a single value"))
	switch {
	case s.Type == "array" && path[i].Field == "*":
		return notFoundf("%s of %s is an array, and [*] works only in toFieldPath: pick an item, as in %[1]s[0]", here, kind)
	case s.Type == "array":
		return notFoundf("%s of %s is an array, and has no field %s: pick an item, as in %[1]s[0]", here, kind, path[i].Field)
	case path[i].Type == fieldpath.SegmentIndex:
		return notFoundf("%s of %s is %s, not an array", here, kind, what).
			suggesting(slices.Concat(path[:i], path[i+1:]).String())
	case s.Type != "object" && i > 0 && trail[i-1].AdditionalProperties != nil:
		key := fieldpath.Field(path[i-1:].String())
		return notFoundf("%s of %s is %s, and has no fields: put a key with dots in brackets", here, kind, what).
			suggesting(slices.Concat(path[:i-1], fieldpath.Segments{key}).String())
	case s.Type != "object":
		return notFoundf("%s of %s is %s, and has no field %s", here, kind, what, path[i].Field)
	}

	if _, generated := s.Properties[object.FieldComposition]; generated && path[i].Field == object.FieldPublishTo {
		return NotFound{
			InSomeClusters: true, Message: "Tenon has no external secret stores, " +
				"and only a CRD taken over from Crossplane v1 has this field: use writeConnectionSecretToRef",
		}
	}
	p, names := notFoundf("%s has no field %s", kind, path[:i+1]), slices.Sorted(maps.Keys(s.Properties))
	if near := suggest.Nearest(path[i].Field, names); near != "" {
		return p.suggesting(near)
	}
	if guess := cmp.Or(findMisplaced(path, trail), suggest.Likeliest(path[i].Field, names)); guess != "" {
		return p.suggesting(guess)
	}
	names = slices.DeleteFunc(names, func(name string) bool { return i == 1 && object.IsMachinery(name) })
	if len(names) == 0 {
		return notFoundf("%s: declare it in the schema of %s", p.Message, here)
	}
	p.Parent, p.Siblings = here, names
	return p
}

// findMisplaced finds a field that is written a level too high or too low: the only
// one of its name under the nearest object around it that has any.
func findMisplaced(path fieldpath.Segments, trail []*shape) string {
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
		} else if !object.IsMachinery(key) {
			found = append(found, fieldsNamed(&property, name, path)...)
		}
	}
	return found
}
