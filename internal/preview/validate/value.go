package validate

import (
	"maps"
	"slices"
	"strconv"

	"github.com/crossplane/crossplane-runtime/v2/pkg/fieldpath"
	structuralschema "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/core/schemapath"
	"github.com/tenon-dev/tenon/internal/preview/kinds"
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
	return &shape{
		Generic:    structuralschema.Generic{Type: jsonType},
		Extensions: structuralschema.Extensions{XPreserveUnknownFields: jsonType == typeObject},
	}
}

// typeOf returns "" if the type is not fixed.
func typeOf(s *shape) string {
	if s == nil {
		return ""
	}
	return s.Type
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

// resolve returns the shape of what is at a path in a kind, or why nothing can
// be there. wild says whether [*] stands for every item.
func resolve(kind *kinds.Kind, path fieldpath.Segments, wild bool) (*shape, *problem) {
	if kind == nil {
		return nil, nil
	}
	metadata, _ := kinds.Metadata() // Without it, less is checked.
	s, end := schemapath.Kind{Name: kind.GVK.Kind, Schema: kind.Schema, Metadata: metadata}.Resolve(path, wild)
	if end == nil {
		return s, nil
	}
	p := &problem{message: end.Message, suggestion: end.Suggestion, inSomeClusters: end.InSomeClusters}
	if len(end.Siblings) > 0 {
		p.message += ": " + end.Parent + " has " + listed(end.Siblings, "and")
	}
	return nil, p
}

// A value is one of the things that a patch may carry at some point.
type value struct {
	shape *shape
	// name is what a message calls it.
	name string

	// at is set for a constant: the result of a map or a match.
	at       *field.Path
	constant any
}

func resultOf(step, jsonType string) []value {
	return []value{{shape: shapeOf(jsonType), name: "the result of " + step}}
}

func isNumber(jsonType string) bool { return jsonType == typeInteger || jsonType == typeNumber }

func isScalar(jsonType string) bool { return jsonType != typeObject && jsonType != typeArray }

// accepts reports whether a value of a type can ever have a shape. A number can
// be an integer, since providers call every count a number.
func accepts(s *shape, jsonType string) bool {
	if s != nil && s.XIntOrString {
		return jsonType == "" || jsonType == typeString || isNumber(jsonType)
	}
	want := typeOf(s)
	return want == "" || jsonType == "" || want == jsonType || isNumber(want) && isNumber(jsonType)
}

func describe(s *shape) string {
	if s.XIntOrString {
		return "an integer or a string"
	}
	return object.WithArticle(s.Type)
}

var convertTypes = map[string]string{
	typeString: "string", typeInteger: "int64", typeNumber: "float64", typeBoolean: "bool",
}

// fit reports what keeps a value from being written to a field.
func (c patchCheck) fit(from, to value, at *field.Path) {
	switch {
	case from.shape == nil || to.shape == nil:
	case from.at != nil:
		c.fitConstant(from, to)
	case !accepts(to.shape, from.shape.Type):
		p := problemf("%s is %s, but %s is %s", to.name, describe(to.shape), from.name, describe(from.shape))
		if toType := convertTypes[to.shape.Type]; toType != "" && isScalar(from.shape.Type) {
			p.message += ": add a convert transform with toType " + toType
		} else if to.shape.Type == typeArray && accepts(to.shape.Items, from.shape.Type) {
			p.message += ": write to an item, such as [0]"
		}
		c.reportAt(c.severity, at, p)
	case from.shape.Type == typeArray:
		c.fit(value{shape: from.shape.Items, name: from.name + "[*]"},
			value{shape: to.shape.Items, name: "an item of " + to.name}, at)
	case from.shape.Type == typeObject && to.shape.Type == typeObject:
		c.fitFields(from, to, at)
	default:
		allowed := enumOf(to.shape)
		if refused := without(enumOf(from.shape), allowed); len(allowed) > 0 && len(refused) > 0 {
			c.reportAt(Warning, at, problemf("%s may be %s, which %s does not allow: add a map transform",
				from.name, listed(refused, "or"), to.name))
		}
	}
}

func (c patchCheck) fitFields(from, to value, at *field.Path) {
	var others *shape
	if to.shape.AdditionalProperties != nil {
		others = to.shape.AdditionalProperties.Structural
	}
	if from.shape.AdditionalProperties != nil {
		c.fit(value{shape: from.shape.AdditionalProperties.Structural, name: from.name + "[*]"},
			value{shape: others, name: "a value in " + to.name}, at)
	}
	var unknown []string
	for _, name := range slices.Sorted(maps.Keys(from.shape.Properties)) {
		source, target := from.shape.Properties[name], others
		if property, ok := to.shape.Properties[name]; ok {
			target = &property
		} else if to.shape.AdditionalProperties == nil && !to.shape.XPreserveUnknownFields && !to.shape.XEmbeddedResource {
			unknown = append(unknown, name)
		}
		c.fit(value{shape: &source, name: from.name + "." + name}, value{shape: target, name: name + " in " + to.name}, at)
	}
	if len(unknown) > 0 {
		c.reportAt(Warning, at, problemf("%s may have %s, which %s does not: patch the fields one by one",
			from.name, listed(unknown, "and"), to.name))
	}
}

func (c patchCheck) fitConstant(from, to value) {
	validator := validation.NewSchemaValidatorFromOpenAPI(to.shape.ToKubeOpenAPI())
	for _, e := range validation.ValidateCustomResource(from.at, from.constant, validator) {
		// The base, or another patch, may give the rest of an object.
		if e.Type != field.ErrorTypeRequired {
			p := reword(e)
			if e.Type != field.ErrorTypeNotSupported {
				p.message = "it " + p.message
			}
			p.message = "is written to " + to.name + ", where " + p.message
			c.report(c.doc, c.severity, e.Field, p)
		}
	}
}

// without returns, in quotes, the words that are not among others.
func without(words, others []string) []string {
	var out []string
	for _, word := range words {
		if !slices.Contains(others, word) {
			out = append(out, strconv.Quote(word))
		}
	}
	return out
}
