package gotemplate

import (
	"encoding/json"
	"fmt"
	"io"
	"math"
	"strings"
	"time"

	"github.com/pkg/errors"
	yamlv2 "go.yaml.in/yaml/v2"
	yamlv3 "go.yaml.in/yaml/v3"
	kjson "k8s.io/apimachinery/pkg/util/json"

	"github.com/tenon-dev/tenon/internal/core/object"
)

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
