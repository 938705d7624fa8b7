package layout

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/mitchellh/go-wordwrap"
	"github.com/pkg/errors"
	"go.yaml.in/yaml/v3"
)

// commentWidth is where comments wrap, before indentation.
const commentWidth = 76

// Node returns a decoded JSON value as YAML, with its keys in order.
func Node(value any, order *Order) *yaml.Node {
	switch v := value.(type) {
	case map[string]any:
		return mapping(v, order, func(key string) *yaml.Node { return Node(v[key], order.Child(key)) })
	case []any:
		return sequence(v, func(item any) *yaml.Node { return Node(item, order) })
	case string:
		return text(v)
	default:
		return &yaml.Node{Kind: yaml.ScalarNode, Value: JSON(v)}
	}
}

func mapping(m map[string]any, order *Order, child func(key string) *yaml.Node) *yaml.Node {
	node := &yaml.Node{Kind: yaml.MappingNode}
	for _, key := range Keys(m, order) {
		node.Content = append(node.Content, inline(key), child(key))
	}
	return node
}

func sequence(items []any, child func(item any) *yaml.Node) *yaml.Node {
	node := &yaml.Node{Kind: yaml.SequenceNode}
	for _, item := range items {
		node.Content = append(node.Content, child(item))
	}
	return node
}

func text(s string) *yaml.Node {
	node := &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: s}
	multiline := strings.Contains(s, "\n")
	switch {
	case strings.ContainsFunc(s, func(r rune) bool { return r != '\n' && !unicode.IsPrint(r) }):
		node.Style = yaml.DoubleQuotedStyle
	case multiline && strings.TrimSpace(s) == strings.TrimSuffix(s, "\n") && s != "\n":
		node.Style = yaml.LiteralStyle
	case multiline, specialToKubectl(s):
		node.Style = yaml.DoubleQuotedStyle
	}
	return node
}

// inline is text for a string that must stay on one line.
func inline(s string) *yaml.Node {
	node := text(s)
	if node.Style == yaml.LiteralStyle {
		node.Style = yaml.DoubleQuotedStyle
	}
	return node
}

// sexagesimal matches YAML 1.1's numbers in base 60.
var sexagesimal = regexp.MustCompile(`^[-+]?\d[\d_]*(:[0-5]?\d)+(\.[\d_]*)?$`)

// specialToKubectl reports whether a word is text to the encoder, which knows
// YAML 1.2, but not to a reader of YAML 1.1.
func specialToKubectl(s string) bool {
	words := []string{"y", "n", "yes", "no", "on", "off", "<<", "="}
	return slices.Contains(words, strings.ToLower(s)) || sexagesimal.MatchString(s)
}

// JSON returns a decoded JSON value as one line of JSON.
func JSON(value any) string {
	var out strings.Builder
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return fmt.Sprint(value)
	}
	return strings.TrimSuffix(out.String(), "\n")
}

// Lines splits any text into lines that hold only printable characters, and the
// joiners that emoji and some scripts need.
func Lines(s string) []string {
	s = strings.Map(func(r rune) rune {
		switch {
		case strings.ContainsRune("\n\r\u0085\u2028\u2029", r):
			return '\n'
		case !unicode.IsPrint(r) && !unicode.Is(unicode.Join_Control, r):
			return ' '
		}
		return r
	}, strings.ReplaceAll(s, "\r\n", "\n"))
	if s = strings.TrimSpace(s); s == "" {
		return nil
	}
	return strings.Split(s, "\n")
}

// Comment returns paragraphs of any text as a YAML comment.
func Comment(paragraphs ...string) string {
	var lines []string
	for _, paragraph := range paragraphs {
		for _, line := range Lines(paragraph) {
			for wrapped := range strings.SplitSeq(wordwrap.WrapString(line, commentWidth), "\n") {
				lines = append(lines, strings.TrimRight("# "+wrapped, " "))
			}
		}
	}
	return strings.Join(lines, "\n")
}

// Marshal returns the text of one document.
func Marshal(node *yaml.Node) ([]byte, error) {
	var out bytes.Buffer
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	encoder.CompactSeqIndent()
	if err := cmp.Or(encoder.Encode(node), encoder.Close()); err != nil {
		return nil, errors.Wrap(err, "cannot write YAML")
	}
	return out.Bytes(), nil
}

// Inline returns any text as a YAML string on one line, for a key or a value in
// block style.
func Inline(s string) (string, error) {
	out, err := Marshal(inline(s))
	return strings.TrimSuffix(string(out), "\n"), err
}
