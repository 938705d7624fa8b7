package layout

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/pkg/errors"
	"go.yaml.in/yaml/v3"
	kjson "k8s.io/apimachinery/pkg/util/json"
)

// customary lists the keys of definitions, schemas and Compositions in the
// order in which people write them.
const customary = `apiVersion kind metadata name namespace labels annotations spec
	scope group names claimNames plural singular listKind shortNames categories
	served referenceable storage deprecated deprecationWarning
	type format jsonPath title description default example enum
	minimum exclusiveMinimum maximum exclusiveMaximum multipleOf minLength maxLength pattern
	minItems maxItems minProperties maxProperties nullable
	x-kubernetes-int-or-string x-kubernetes-preserve-unknown-fields x-kubernetes-embedded-resource
	x-kubernetes-list-type x-kubernetes-list-map-keys x-kubernetes-map-type
	required allOf anyOf oneOf not x-kubernetes-validations rule message
	properties additionalProperties items
	additionalPrinterColumns subresources schema conversion versions`

// A Manifest is an object, and its text.
type Manifest struct {
	Object map[string]any
	YAML   []byte
}

// Definition lays out an XRD or a CRD: its own keys as is customary, and the
// fields that it defines in the given order. The status is left out.
func Definition(definition any, fields *Order) (Manifest, error) {
	raw, err := json.Marshal(definition)
	if err != nil {
		return Manifest{}, errors.Wrap(err, "cannot encode the definition")
	}
	var m Manifest
	if err := kjson.Unmarshal(raw, &m.Object); err != nil {
		return Manifest{}, errors.Wrap(err, "cannot decode the definition")
	}
	delete(m.Object, "status")
	keys := &Order{}
	for key := range strings.FieldsSeq(customary) {
		keys.Add(key)
	}
	m.YAML, err = Marshal(definitionNode(m.Object, keys, fields))
	return m, err
}

func definitionNode(value any, keys, fields *Order) *yaml.Node {
	switch v := value.(type) {
	case []any:
		return sequence(v, func(item any) *yaml.Node { return definitionNode(item, keys, fields) })
	case map[string]any:
		return mapping(v, keys, func(key string) *yaml.Node {
			if slices.Contains([]string{"default", "example", "enum", "labels", "annotations"}, key) {
				return Node(v[key], fields)
			}
			properties, ok := v[key].(map[string]any)
			if key != "properties" || !ok {
				return definitionNode(v[key], keys, fields)
			}
			return mapping(properties, fields, func(name string) *yaml.Node {
				return definitionNode(properties[name], keys, fields.Child(name))
			})
		})
	}
	return Node(value, nil)
}

// ObjectOrder returns an Order that starts with the top-level fields of every
// object, and has the given order below them.
func ObjectOrder(fields *Order) *Order {
	order := &Order{}
	for _, name := range []string{"apiVersion", "kind", "metadata", "spec", "status"} {
		order.Add(name)
	}
	if fields != nil {
		for _, name := range Keys(fields.children, fields) {
			order.Add(name).children = fields.Child(name).children
		}
	}
	return order
}
