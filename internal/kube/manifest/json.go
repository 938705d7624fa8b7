package manifest

import (
	"bytes"
	"encoding/json"
	"io"

	"github.com/pkg/errors"
	"go.yaml.in/yaml/v3"
	kubejson "k8s.io/apimachinery/pkg/util/json"
)

// splitJSON returns the top-level values, of which jq and the like emit several.
func (f *file) splitJSON() ([]json.RawMessage, error) {
	var docs []json.RawMessage
	decoder := json.NewDecoder(bytes.NewReader(f.text))
	for {
		var doc json.RawMessage
		err := decoder.Decode(&doc)
		if errors.Is(err, io.EOF) {
			return docs, nil
		}
		if err != nil {
			at := len(f.text)
			if syntax := new(json.SyntaxError); errors.As(err, &syntax) {
				at = int(syntax.Offset)
			}
			return nil, f.errorf(f.lineAt(at-1), "invalid JSON: %v", err)
		}
		docs = append(docs, doc)
	}
}

func (f *file) jsonValues(docs []json.RawMessage) ([]value, error) {
	tokens := json.NewDecoder(bytes.NewReader(f.text))
	tokens.UseNumber()
	values := make([]value, len(docs))
	for i, doc := range docs {
		node, err := f.jsonTree(tokens)
		if err != nil {
			return nil, err
		}
		if err := f.check(node, 0, nil); err != nil {
			return nil, err
		}
		values[i].node = node
		if err := kubejson.Unmarshal(doc, &values[i].data); err != nil {
			return nil, f.errorf(node.Line, "this document has a number that is out of range")
		}
	}
	return values, nil
}

// jsonTree gives JSON the syntax tree that YAML has, so both get the same checks.
func (f *file) jsonTree(tokens *json.Decoder) (*yaml.Node, error) {
	start := len(f.text) - len(bytes.TrimLeft(f.text[tokens.InputOffset():], " \t\r\n,:"))
	token, err := tokens.Token()
	node := &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Line: f.lineAt(start)}
	node.Column = start - f.lineStarts[node.Line-1] + 1
	if err != nil {
		return nil, f.errorf(node.Line, "invalid JSON: %v", err)
	}
	switch token {
	case json.Delim('{'):
		node.Kind = yaml.MappingNode
	case json.Delim('['):
		node.Kind = yaml.SequenceNode
	default:
		node.Value, _ = token.(string)
		return node, nil
	}
	for tokens.More() {
		child, err := f.jsonTree(tokens)
		if err != nil {
			return nil, err
		}
		node.Content = append(node.Content, child)
	}
	_, err = tokens.Token()
	return node, err
}
