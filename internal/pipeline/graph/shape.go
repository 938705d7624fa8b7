package graph

import (
	"maps"
	"slices"

	"k8s.io/kube-openapi/pkg/validation/spec"
)

// A form is the sort of value that a field holds.
type form int

const (
	dynamic form = iota
	str
	// binary is text in base64.
	binary
	integer
	number
	boolean
	intOrString
	// numberOrString is the form of a quantity.
	numberOrString
	list
	// A dictionary has any keys, and a record has named fields.
	dictionary
	record
)

func (f form) String() string {
	return [...]string{
		"any value", "a string", "bytes", "an integer", "a number", "a boolean",
		"an integer or a string", "a quantity", "a list", "a map", "an object",
	}[f]
}

// accepts reports whether a field of this form can hold a value of the other.
func (f form) accepts(got form) bool {
	switch f {
	case dynamic:
		return true
	case binary:
		return got == binary || got == str
	case number:
		return got == number || got == integer
	case intOrString:
		return got == integer || got == str
	case numberOrString:
		return got == integer || got == number || got == str
	case dictionary, record:
		return got == dictionary || got == record
	default:
		return got == f
	}
}

// A shape is as much of a schema as the checks need. It never changes once built.
type shape struct {
	form form
	// enum lists the only strings allowed, if there are any.
	enum []string
	// elem is the shape of a list's items or a dictionary's values.
	elem *shape

	// name is a record's kind and path.
	name   string
	fields map[string]*shape
	// open says that a record keeps fields that it does not declare.
	open bool
	// keys are the fields that tell a record from the others in its list.
	keys []string
}

var (
	anything = &shape{}
	aString  = &shape{form: str}
)

// member returns the shape under a key, or nil if there can be no such key.
func (s *shape) member(key string) *shape {
	switch {
	case s.form == dictionary:
		return s.elem
	case s.fields[key] != nil:
		return s.fields[key]
	case s.form == dynamic || s.open:
		return anything
	}
	return nil
}

func (s *shape) item() *shape {
	if s.form == list {
		return s.elem
	}
	return anything
}

func (s *shape) fieldNames() []string { return slices.Sorted(maps.Keys(s.fields)) }

func shapeOf(s *spec.Schema, name string) *shape {
	switch {
	case s == nil:
		return anything
	case flag(s, "x-kubernetes-int-or-string") || s.Format == "int-or-string":
		return &shape{form: intOrString}
	case len(s.Type) == 0 && isQuantity(s):
		return &shape{form: numberOrString}
	case len(s.Type) != 1:
		return anything
	}
	switch s.Type[0] {
	case "string":
		return stringShape(s)
	case "integer":
		return &shape{form: integer}
	case "number":
		return &shape{form: number}
	case "boolean":
		return &shape{form: boolean}
	case "array":
		return listShape(s, name)
	case "object":
		return objectShape(s, name)
	}
	return anything
}

func flag(s *spec.Schema, extension string) bool {
	set, _ := s.Extensions.GetBool(extension)
	return set
}

// isQuantity recognizes how the server's OpenAPI document describes one.
func isQuantity(s *spec.Schema) bool {
	return len(s.OneOf) == 2 && s.OneOf[0].Type.Contains("string") && s.OneOf[1].Type.Contains("number")
}

func stringShape(s *spec.Schema) *shape {
	if s.Format == "byte" {
		return &shape{form: binary}
	}
	if len(s.Enum) == 0 {
		return aString
	}
	out := &shape{form: str}
	for _, option := range s.Enum {
		if option, ok := option.(string); ok {
			out.enum = append(out.enum, option)
		}
	}
	return out
}

func listShape(s *spec.Schema, name string) *shape {
	elem := anything
	if s.Items != nil {
		elem = shapeOf(s.Items.Schema, name+"[]")
	}
	if elem.form == record {
		// The server has checked that this is a list of strings.
		_ = s.Extensions.GetObject("x-kubernetes-list-map-keys", &elem.keys)
	}
	return &shape{form: list, elem: elem}
}

func objectShape(s *spec.Schema, name string) *shape {
	if flag(s, "x-kubernetes-embedded-resource") {
		return resourceShape(s, name)
	}
	if len(s.Properties) > 0 {
		return recordShape(s, name)
	}
	elem := anything
	if s.AdditionalProperties != nil {
		elem = shapeOf(s.AdditionalProperties.Schema, name+"[]")
	}
	return &shape{form: dictionary, elem: elem}
}

func recordShape(s *spec.Schema, name string) *shape {
	out := &shape{form: record, name: name, fields: make(map[string]*shape, len(s.Properties))}
	out.open = len(s.Properties) == 0 || flag(s, "x-kubernetes-preserve-unknown-fields") ||
		s.AdditionalProperties != nil && s.AdditionalProperties.Allows
	for key, property := range s.Properties {
		out.fields[key] = shapeOf(&property, name+"."+key)
	}
	return out
}

// resourceShape adds what every object has, which a CRD leaves unsaid.
func resourceShape(s *spec.Schema, name string) *shape {
	out := recordShape(s, name)
	out.fields["apiVersion"], out.fields["kind"], out.fields["metadata"] = aString, aString, metadataShape()
	return out
}

func metadataShape() *shape {
	aBoolean, anInteger, texts := &shape{form: boolean}, &shape{form: integer}, &shape{form: dictionary, elem: aString}
	owner := &shape{form: record, name: "metadata.ownerReferences[]", fields: map[string]*shape{
		"apiVersion": aString, "kind": aString, "name": aString, "uid": aString,
		"controller": aBoolean, "blockOwnerDeletion": aBoolean,
	}}
	return &shape{form: record, name: "metadata", fields: map[string]*shape{
		"name": aString, "generateName": aString, "namespace": aString, "uid": aString, "resourceVersion": aString,
		"creationTimestamp": aString, "deletionTimestamp": aString, "deletionGracePeriodSeconds": anInteger,
		"generation": anInteger, "labels": texts, "annotations": texts,
		"finalizers": {form: list, elem: aString}, "ownerReferences": {form: list, elem: owner},
	}}
}

// view returns a value as the API server's CEL would see it. A record's field that
// is null is absent, while a null in a list or a dictionary stays. JSON does not
// tell 2 from 2.0, but CEL does. The result may share memory with the value.
func (s *shape) view(value any) any {
	seen, _ := s.adjust(value)
	return seen
}

// adjust copies only the lists and objects in which it changes something.
func (s *shape) adjust(value any) (seen any, changed bool) {
	if s == nil || s.form == dynamic {
		return value, false
	}
	switch v := value.(type) {
	case int64:
		if s.form == number {
			return float64(v), true
		}
	case []any:
		return s.adjustList(v)
	case map[string]any:
		return s.adjustObject(v)
	}
	return value, false
}

func (s *shape) adjustList(items []any) (out []any, changed bool) {
	out = items
	for i, item := range items {
		if seen, differs := s.item().adjust(item); differs {
			if !changed {
				out, changed = slices.Clone(items), true
			}
			out[i] = seen
		}
	}
	return out, changed
}

func (s *shape) adjustObject(object map[string]any) (out map[string]any, changed bool) {
	out = object
	for key, member := range object {
		seen, differs := s.member(key).adjust(member)
		absent := member == nil && s.form == record
		if (differs || absent) && !changed {
			out, changed = maps.Clone(object), true
		}
		if absent {
			delete(out, key)
		} else if differs {
			out[key] = seen
		}
	}
	return out, changed
}
