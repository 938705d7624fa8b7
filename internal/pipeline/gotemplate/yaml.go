package gotemplate

import (
	"cmp"
	"io"
	"math"
	"regexp"
	"strings"

	"github.com/pkg/errors"
	yamlv3 "go.yaml.in/yaml/v3"
	kjson "k8s.io/apimachinery/pkg/util/json"

	"github.com/tenon-dev/tenon/internal/core/object"
)

// markSteps is the price of parsing one value.
const markSteps = 5

var (
	anchor = regexp.MustCompile(`&[\w-]`)
	alias  = regexp.MustCompile(`\*[\w-]`)
	// syntaxError matches the parser's own complaints, which hold no data.
	syntaxError = regexp.MustCompile(`^yaml: (?:line (\d+): )?((?:did not find|could not find|found |mapping ` +
		`|block sequence|exceeded max|control char|invalid (?:leading|trailing)).*)`)
)

func toYAML(value any) (string, error) {
	text, err := yamlv3.Marshal(normalized(value))
	return string(text), err
}

// fromJSON gives numbers as floats, as Sprig's does, unless that loses digits.
func fromJSON(text string, _ bool) (any, error) {
	var value any
	err := kjson.Unmarshal([]byte(text), &value)
	return object.WithFloats(value), errors.WithStack(err)
}

// readFirst decodes a text's first document, if it has one. See parser for alone.
func readFirst(decode func(any) error, into any, alone bool) error {
	switch err := decode(into); {
	case errors.Is(err, io.EOF):
		return nil
	case err != nil:
		return invalidYAML(err)
	case alone && !errors.Is(decode(&struct{}{}), io.EOF):
		return errors.New("invalid YAML: it goes on after its first value")
	}
	return nil
}

func (m *meter) fromYAML(text string, alone bool) (any, error) {
	if err := m.payToParse(text); err != nil {
		return nil, err
	}
	var root yamlv3.Node
	if err := readFirst(yamlv3.NewDecoder(strings.NewReader(text)).Decode, &root, alone); err != nil {
		return nil, err
	}
	if err := (&expansion{meter: m, uniqueKeys: true}).add(&root, 0); err != nil {
		return nil, err
	}
	var value any
	if err := root.Decode(&value); err != nil {
		return nil, invalidYAML(err)
	}
	return value, nil
}

func (m *meter) payToParse(text string) error {
	n := estimateValues(text)
	if err := m.build(n); err != nil {
		return err
	}
	return m.spend(n*markSteps + float64(len(text))/16)
}

// estimateValues bounds, to within a small factor, how many values a text of YAML or
// JSON holds.
func estimateValues(text string) float64 {
	n := 0
	for _, mark := range []string{":", ",", "[", "{", "?", "- ", "-\n", "-\r", "-\t"} {
		n += strings.Count(text, mark)
	}
	return float64(n)
}

// An expansion measures a syntax tree with its aliases written out, before the
// library does write them out.
type expansion struct {
	meter      *meter
	uniqueKeys bool
	size       int
}

func (e *expansion) add(node *yamlv3.Node, depth int) error {
	if depth > maxValueDepth {
		return errTooDeep
	}
	if e.size += itemSize + len(node.Value); e.size > maxValueSize {
		return errTooLarge
	}
	if err := cmp.Or(e.meter.borrow(e.size*workFactor), e.meter.spend(1)); err != nil {
		return err
	}
	if node.Alias != nil {
		return e.add(node.Alias, depth+1)
	}
	if e.uniqueKeys && node.Kind == yamlv3.MappingNode {
		if err := e.checkKeys(node); err != nil {
			return err
		}
	}
	for _, child := range node.Content {
		if err := e.add(child, depth+1); err != nil {
			return err
		}
	}
	return nil
}

// checkKeys goes ahead of the library, which compares every pair of keys and
// writes a message for each pair that is equal.
func (e *expansion) checkKeys(mapping *yamlv3.Node) error {
	seen := map[string]bool{}
	for i := 0; i < len(mapping.Content); i += 2 {
		key := mapping.Content[i]
		if seen[key.Value] {
			return errors.Errorf("invalid YAML near line %d: a key appears twice", key.Line)
		}
		seen[key.Value] = true
	}
	return e.meter.spend(math.Pow(float64(len(seen)), 2) / 64)
}

// invalidYAML passes on only what is known to hold nothing of the text.
func invalidYAML(err error) error {
	m := syntaxError.FindStringSubmatch(err.Error())
	switch {
	case m == nil:
		return errors.New("invalid YAML: put a value that starts with one of * & ! { [ in quotes")
	case m[1] == "":
		return errors.Errorf("invalid YAML: %s", strings.ReplaceAll(m[2], "'", ""))
	}
	return errors.Errorf("invalid YAML near line %s: %s", m[1], strings.ReplaceAll(m[2], "'", ""))
}
