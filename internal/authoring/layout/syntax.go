package layout

import "go.yaml.in/yaml/v3"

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
