package gotemplate

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"regexp"
	"strings"
	"time"

	"github.com/pkg/errors"
	yamlv2 "go.yaml.in/yaml/v2"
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

// decode returns the values in one document of the output: one, unless it is a
// stream of JSON objects.
func (m *meter) decode(doc traced) ([]any, error) {
	parts := splitJSON(doc)
	if len(parts) > maxDocuments {
		return nil, errTooManyDocuments
	}
	var values []any
	for _, part := range parts {
		value, err := m.decodeOne(part)
		if err != nil {
			return nil, err
		}
		values = append(values, value)
	}
	return values, m.keep(values)
}

// splitJSON returns each value of a stream of JSON objects, or else the document.
func splitJSON(doc traced) []traced {
	if !startsAsJSON(doc.text) {
		return []traced{doc}
	}
	var parts []traced
	decoder := json.NewDecoder(strings.NewReader(doc.masked()))
	for len(parts) <= maxDocuments {
		start := int(decoder.InputOffset())
		if err := decoder.Decode(&json.RawMessage{}); errors.Is(err, io.EOF) {
			return parts
		} else if err != nil {
			return []traced{doc}
		}
		parts = append(parts, doc.slice(start, int(decoder.InputOffset())))
	}
	return parts
}

func startsAsJSON(text string) bool { return strings.HasPrefix(strings.TrimSpace(text), "{") }

func (m *meter) decodeOne(doc traced) (any, error) {
	if len(doc.data) == 0 {
		return m.parseOutput(doc.text, false)
	}
	if !doc.isOneValue() {
		return m.confine(doc, m.parseOutput)
	}
	value, err := m.parseOutput(doc.text, true)
	if err != nil && !errors.As(err, new(limitError)) {
		return nil, doc.placeError(doc.data[0])
	}
	return value, err
}

// parseOutput is the parser of the template's output.
func (m *meter) parseOutput(text string, alone bool) (any, error) {
	if err := m.payToParse(text); err != nil {
		return nil, err
	}
	var value any
	if (alone || startsAsJSON(text)) && kjson.Unmarshal([]byte(text), &value) == nil {
		return value, nil
	}
	if anchor.MatchString(text) && alias.MatchString(text) {
		var root yamlv3.Node
		if err := yamlv3.Unmarshal([]byte(text), &root); err != nil {
			return nil, invalidYAML(err)
		}
		if err := (&expansion{meter: m}).add(&root, 0); err != nil {
			return nil, err
		}
	}
	if err := readFirst(yamlv2.NewDecoder(strings.NewReader(text)).Decode, &value, alone); err != nil {
		return nil, err
	}
	return asJSON(value)
}

// asJSON converts decoded YAML as a trip through JSON text would.
func asJSON(value any) (converted any, err error) {
	switch v := value.(type) {
	case map[any]any:
		fields := make(map[string]any, len(v))
		for key, e := range v {
			if key == nil {
				return nil, errors.New("a key is empty or null: put it in quotes")
			}
			name, ok := key.(string)
			if !ok {
				name = fmt.Sprint(key)
			}
			if fields[name], err = asJSON(e); err != nil {
				return nil, err
			}
		}
		return fields, nil
	case []any:
		for i, e := range v {
			if v[i], err = asJSON(e); err != nil {
				return nil, err
			}
		}
	case int:
		return int64(v), nil
	case uint64:
		return float64(v), nil
	case float64:
		if math.IsNaN(v) || math.IsInf(v, 0) {
			return nil, errors.New("a number is not finite: put .inf and .nan in quotes")
		}
		return object.Clone(v), nil
	case time.Time:
		return v.Format(time.RFC3339Nano), nil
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
