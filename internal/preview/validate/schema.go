package validate

import (
	"github.com/crossplane/crossplane-runtime/v2/pkg/fieldpath"
	structuralschema "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"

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
