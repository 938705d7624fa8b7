package xrd

import (
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/tenon-dev/tenon/internal/core/object"
)

// An extra is a keyword, or a top-level property, that Crossplane discards. An XRD that works there may have
// any mistake in one. So if the API server refuses an extra, it is left out with a warning, and the XRD stays
// valid.
type extra struct {
	keys  []string
	value any
}

// A place is an object near the root of a schema, where extras are found.
type place struct {
	keys []string

	// essential lists the keywords that are not extras.
	essential []string
}

// places is ordered so that properties come before the keywords that use them.
var places = []place{
	{[]string{"properties"}, []string{"apiVersion", "kind", "metadata", "spec", "status"}},
	{[]string{"properties", "apiVersion"}, nil},
	{[]string{"properties", "kind"}, nil},
	{[]string{"properties", "metadata", "properties"}, []string{"name"}},
	{[]string{"properties", "metadata", "properties", "name"}, []string{"maxLength"}},
	{[]string{"properties", "metadata"}, []string{"properties"}},
	{
		[]string{"properties", "spec"}, []string{
			"properties", "required", "oneOf", "description", "x-kubernetes-validations", "x-kubernetes-preserve-unknown-fields",
		},
	},
	{
		[]string{"properties", "status"},
		[]string{"properties", "required", "oneOf", "description", "x-kubernetes-validations"},
	},
	{nil, []string{"properties", "description", "x-kubernetes-validations"}},
}

// takeExtras removes the extras from doc and returns them.
func takeExtras(doc map[string]any) []extra {
	var extras []extra
	for _, p := range places {
		node := object.Map(doc, p.keys...)
		for _, key := range slices.Sorted(maps.Keys(node)) {
			if slices.Contains(p.essential, key) {
				continue
			}
			extras = append(extras, extra{keys: append(slices.Clone(p.keys), key), value: node[key]})
			delete(node, key)
		}
	}
	return extras
}

func (e extra) path(root *field.Path) *field.Path {
	for _, key := range e.keys {
		root = childPath(root, key)
	}
	return root
}

// whyHarmful says why an extra must be left out although the API server may accept
// it, or returns "".
func (e extra) whyHarmful() string {
	keyword := e.keys[len(e.keys)-1]
	switch strings.Join(e.keys[:len(e.keys)-1], ".") {
	case "properties.apiVersion", "properties.kind":
		if !slices.Contains([]string{"type", "description", "title", "example", "externalDocs"}, keyword) {
			return "the API server checks this field itself"
		}
	case "properties.spec", "properties.status":
		if keyword == "maxProperties" || keyword == "enum" {
			return "it would refuse the fields that Tenon writes here"
		}
		if keyword == "x-kubernetes-map-type" && e.value == "atomic" {
			return "several writers share this object"
		}
	}
	return ""
}

// dropImpossibleRequired removes from the root's required list the fields that
// a new object cannot have, which are mostly a list that is indented wrongly.
func dropImpossibleRequired(doc map[string]any, path *field.Path) []Omission {
	required, _ := doc["required"].([]any)
	var possible []any
	var warnings []Omission
	for i, entry := range required {
		name, _ := entry.(string)
		_, declared := object.Map(doc, "properties")[name]
		if name != "status" && (declared || slices.Contains([]string{"apiVersion", "kind", "metadata", "spec"}, name)) {
			possible = append(possible, name)
			continue
		}
		o := leftOut(path.Child("required").Index(i), "a new object cannot have the top-level field "+name)
		o.required = &name
		warnings = append(warnings, o)
	}
	if len(warnings) > 0 {
		doc["required"] = possible
	}
	return warnings
}
