package manifest

import (
	"bytes"
	"io"
	"regexp"
	"strconv"
	"strings"

	"github.com/pkg/errors"
	yamlv2 "go.yaml.in/yaml/v2"
	"go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/util/json"
	kubeyaml "sigs.k8s.io/yaml"
)

// yamlValues parses twice. The syntax tree has lines and unexpanded aliases, and
// so can be checked safely; kubectl's converter then decides what scalars mean.
func (f *file) yamlValues() ([]value, error) {
	docs, err := f.yamlTrees()
	if err != nil {
		return nil, err
	}
	values := make([]value, 0, len(docs))
	for i, doc := range docs {
		end := len(f.text)
		if i+1 < len(docs) {
			end = f.lineStarts[docs[i+1].Line-1]
		}
		v := value{node: doc.Content[0]}
		encoded, err := kubeyaml.YAMLToJSON(f.text[f.lineStarts[doc.Line-1]:end])
		if err == nil {
			err = json.Unmarshal(encoded, &v.data)
		}
		if err != nil {
			return nil, f.errorf(v.node.Line, "cannot convert this document to JSON: %s", withoutValues(err.Error()))
		}
		values = append(values, v)
	}
	return values, nil
}

func (f *file) yamlTrees() ([]*yaml.Node, error) {
	var docs []*yaml.Node
	decoder := yaml.NewDecoder(bytes.NewReader(f.text))
	for {
		doc := &yaml.Node{}
		err := decoder.Decode(doc)
		if errors.Is(err, io.EOF) {
			return docs, nil
		}
		if err != nil {
			return nil, f.syntaxError(err)
		}
		if err := f.check(doc.Content[0], 0, nil); err != nil {
			return nil, err
		}
		docs = append(docs, doc)
	}
}

var (
	errorLine     = regexp.MustCompile(`^yaml: line (\d+): (.*)`)
	unknownAnchor = regexp.MustCompile(`^yaml: unknown anchor '(.*)' referenced`)
	quotedValue   = regexp.MustCompile("(?s) ?`.*`|, (key|value): .*")

	// grammarError matches the errors whose lines the library counts from zero.
	grammarError = regexp.MustCompile(`^did not find expected (key|node content|<document start>|'-' indicator|',' or)`)
)

func (f *file) syntaxError(err error) error {
	if m := unknownAnchor.FindStringSubmatch(err.Error()); m != nil {
		// The name stays out of the message: it may be an unquoted password.
		return f.errorf(f.lineAt(bytes.Index(f.text, []byte("*"+m[1]))),
			"an alias with no anchor: put a value that starts with * in quotes")
	}
	if precise := firstSyntaxError(f.text); !errors.Is(precise, io.EOF) {
		err = precise
	}
	m := errorLine.FindStringSubmatch(err.Error())
	if m == nil {
		return f.errorf(1, "invalid YAML: %s%s", withoutValues(err.Error()), f.hint(1))
	}
	line, _ := strconv.Atoi(m[1])
	if grammarError.MatchString(m[2]) {
		line++
	}
	return f.errorf(line, "invalid YAML: %s%s", m[2], f.hint(line))
}

// hint names the causes of an error that are hard to see on its line.
func (f *file) hint(line int) string {
	// The parser often stumbles one line after the fault.
	start := f.lineStarts[min(max(line-2, 0), len(f.lineStarts)-1)]
	near := f.text[start:]
	if line < len(f.lineStarts) {
		near = f.text[start:f.lineStarts[line]]
	}
	switch {
	case bytes.ContainsRune(near, '\t'):
		return " (indent with spaces, not tabs)"
	case bytes.ContainsRune(near, '\u00a0'):
		return " (replace the non-breaking space on or above this line)"
	case bytes.Contains(near, []byte("```")):
		return " (remove the Markdown fence)"
	}
	return ""
}

// firstSyntaxError asks the older parser, which reports the line of the fault.
// The newer one reports where the enclosing block began. Without a fault, the error is io.EOF.
func firstSyntaxError(text []byte) error {
	decoder := yamlv2.NewDecoder(bytes.NewReader(text))
	for {
		if err := decoder.Decode(&discard{}); err != nil {
			return err
		}
	}
}

// discard takes a document without expanding it.
type discard struct{}

func (*discard) UnmarshalYAML(func(any) error) error { return nil }

// withoutValues strips the values that the library quotes: they may be secret.
func withoutValues(message string) string {
	return quotedValue.ReplaceAllString(strings.TrimPrefix(message, "yaml: "), "")
}
