package manifest

import (
	"strconv"
	"strings"

	"github.com/crossplane/crossplane-runtime/v2/pkg/fieldpath"
	"go.yaml.in/yaml/v3"
)

// Syntax returns the object's syntax tree, which has the order of its keys. It
// is shared, and nil for a document that was not read from a file.
func (d Document) Syntax() *yaml.Node { return d.node }

// Position returns where a field is written: the place of its key, or of its
// item in a list. For a field that is absent, it is that of the nearest field
// around it. See Follow for the path.
func (d Document) Position(path string) (line, column int) {
	if d.node == nil {
		return d.Line, 0
	}
	segments, _, _ := Follow(d.Object.Object, path)
	at, node := d.node, d.node
	for _, s := range segments {
		key, child := childOf(node, s)
		if child == nil {
			break
		}
		at, node = key, child
	}
	return d.base + at.Line, at.Column
}

func childOf(node *yaml.Node, s fieldpath.Segment) (at, child *yaml.Node) {
	if node.Kind == yaml.AliasNode {
		node = node.Alias
	}
	if s.Type == fieldpath.SegmentIndex {
		if node.Kind != yaml.SequenceNode || s.Index >= uint(len(node.Content)) {
			return nil, nil
		}
		return node.Content[s.Index], node.Content[s.Index]
	}
	var merged []*yaml.Node
	if node.Kind == yaml.SequenceNode {
		// Only a merge key leads here, with its list of mappings.
		merged = node.Content
	}
	// Of two equal keys the later counts.
	for i := len(node.Content) - 2; i >= 0 && node.Kind == yaml.MappingNode; i -= 2 {
		switch key := node.Content[i]; {
		case key.Tag == "!!merge":
			merged = append(merged, node.Content[i+1])
		case key.Value == s.Field:
			return key, node.Content[i+1]
		}
	}
	for _, from := range merged {
		if at, child := childOf(from, s); child != nil {
			return at, child
		}
	}
	return nil, nil
}

// Follow goes along a path as far as it exists in a value. It returns the steps
// taken, the value that they lead to, and the rest of the path. The path may be
// in any of the API server's spellings: a.b[0], a[key], or a.key even where the
// key has dots, which is why only the value can tell how to split it.
func Follow(value any, path string) (segments fieldpath.Segments, found any, rest string) {
	for {
		path = strings.TrimPrefix(path, ".")
		s, child, length := firstStep(value, path)
		if length == 0 {
			return segments, value, path
		}
		segments, value, path = append(segments, s), child, path[length:]
	}
}

// firstStep returns the longest start of the path that the value has, or length 0.
func firstStep(value any, path string) (s fieldpath.Segment, child any, length int) {
	inner, bracketed := strings.CutPrefix(path, "[")
	switch v := value.(type) {
	case []any:
		digits, _, closed := strings.Cut(inner, "]")
		if i, err := strconv.Atoi(digits); bracketed && closed && err == nil && i >= 0 && i < len(v) {
			return fieldpath.Segment{Type: fieldpath.SegmentIndex, Index: uint(i)}, v[i], len(digits) + len("[]")
		}
	case map[string]any:
		for end := len(inner); end > 0; end-- {
			next := inner[end:min(end+1, len(inner))]
			if bracketed && next != "]" || !bracketed && next != "" && next != "." && next != "[" {
				continue
			}
			if child, ok := v[inner[:end]]; ok {
				brackets := 2 * (len(path) - len(inner))
				return fieldpath.Segment{Type: fieldpath.SegmentField, Field: inner[:end]}, child, end + brackets
			}
		}
	}
	return s, nil, 0
}
