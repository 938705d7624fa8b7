// Package layout writes YAML as a person would: keys in a meaningful order,
// comments, and quotes only where a value needs them.
package layout

import (
	"cmp"
	"maps"
	"slices"

	"go.yaml.in/yaml/v3"
)

// An Order is the order in which an author wrote nested fields. The items of a
// list share the list's Order. A nil Order is alphabetical.
type Order struct {
	rank     int
	children map[string]*Order
}

// Add puts a field after those added before, unless it is there, and returns
// the order of the field's own fields.
func (o *Order) Add(name string) *Order {
	if o.children == nil {
		o.children = map[string]*Order{}
	}
	if o.children[name] == nil {
		o.children[name] = &Order{rank: len(o.children)}
	}
	return o.children[name]
}

// Child returns the order of the fields at a path, or nil.
func (o *Order) Child(path ...string) *Order {
	for _, name := range path {
		if o == nil {
			return nil
		}
		o = o.children[name]
	}
	return o
}

// Keys returns a map's keys in order, with those that the order lacks last.
func Keys[V any](m map[string]V, o *Order) []string {
	rank := func(name string) int {
		if child := o.Child(name); child != nil {
			return child.rank
		}
		return 1 << 30
	}
	return slices.SortedFunc(maps.Keys(m), func(a, b string) int {
		return cmp.Or(cmp.Compare(rank(a), rank(b)), cmp.Compare(a, b))
	})
}

// Fields turns the order of an XRD's or a CRD's keys into that of the fields
// that it defines. The values of a map share the map's Order.
func (o *Order) Fields() *Order {
	fields := &Order{}
	fields.addSchema(o.Child("spec", "versions", "schema", "openAPIV3Schema"))
	return fields
}

func (o *Order) addSchema(schema *Order) {
	if schema == nil {
		return
	}
	if properties := schema.Child("properties"); properties != nil {
		for _, name := range Keys(properties.children, properties) {
			o.Add(name).addSchema(properties.Child(name))
		}
	}
	o.addSchema(schema.Child("items"))
	o.addSchema(schema.Child("additionalProperties"))
}

// OrderOf returns the order of the keys in a parsed document, whose aliases
// are known to be of a bounded size.
func OrderOf(node *yaml.Node) *Order {
	order := &Order{}
	order.addNode(node)
	return order
}

func (o *Order) addNode(node *yaml.Node) {
	switch {
	case node == nil:
	case node.Kind == yaml.AliasNode:
		o.addNode(node.Alias)
	case node.Kind == yaml.MappingNode:
		for i := 0; i+1 < len(node.Content); i += 2 {
			if key := node.Content[i]; key.Tag == "!!merge" {
				o.addNode(node.Content[i+1])
			} else {
				o.Add(key.Value).addNode(node.Content[i+1])
			}
		}
	default:
		for _, item := range node.Content {
			o.addNode(item)
		}
	}
}
