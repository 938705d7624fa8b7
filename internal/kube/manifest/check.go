package manifest

import (
	"cmp"

	"go.yaml.in/yaml/v3"
)

// check enforces the limits on size and depth, and refuses bad keys. It follows
// aliases, as the conversion will. Inside an alias, via is the outermost alias.
func (f *file) check(node *yaml.Node, depth int, via *yaml.Node) error {
	at := cmp.Or(via, node)
	f.size += len(node.Value) + 1
	if via != nil && f.size > MaxBytes {
		return f.errorAt(at, "aliases expand the file to more than %d MiB: use fewer of them", MaxBytes>>20)
	}
	if depth > MaxDepth {
		return f.errorAt(at, "nested more than %d levels deep", MaxDepth)
	}

	if node.Kind == yaml.AliasNode {
		if via == nil {
			via = node
		}
		return f.check(node.Alias, depth+1, via)
	}
	if node.Kind == yaml.MappingNode && via == nil {
		if err := f.checkKeys(node); err != nil {
			return err
		}
	}
	for _, child := range node.Content {
		if err := f.check(child, depth+1, via); err != nil {
			return err
		}
	}
	return nil
}

func (f *file) checkKeys(mapping *yaml.Node) error {
	lines := make(map[string]int, len(mapping.Content)/2)
	for i := 0; i < len(mapping.Content); i += 2 {
		key := mapping.Content[i]
		if key.Kind == yaml.MappingNode || key.Kind == yaml.SequenceNode {
			return f.errorAt(key, "a key must be text: render a template first, or put {{ ... }} in quotes")
		}
		if key.Kind == yaml.AliasNode || key.Tag == "!!merge" {
			continue
		}
		first, duplicate := lines[key.Value]
		if !duplicate {
			lines[key.Value] = key.Line
			continue
		}
		err := f.errorAt(key, "key %q is already set on line %d: remove one, or put --- between two objects",
			key.Value, f.base+first)
		switch {
		// A second apiVersion at the top is a second object, which would hide the first.
		case key.Value == "apiVersion" && key.Column == 1:
			return err
		case f.reader.Warn != nil:
			f.reader.Warn(err.Error())
		case f.reader.Report != nil:
			f.reader.Report(err)
		default:
			return err
		}
	}
	return nil
}
