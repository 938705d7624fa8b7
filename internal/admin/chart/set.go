package chart

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/pkg/errors"
)

// maxDepth is the most steps in a key.
const maxDepth = 30

var (
	// An assignment is KEY=VALUE or KEY={VALUE,VALUE}, up to a comma.
	assignment = regexp.MustCompile(`(?s)^((?:[^=,\\]|\\.)+)=(?:\{((?:[^}\\]|\\.)*)\}|((?:[^,\\]|\\.)*))(?:,|$)`)
	// A step of a key is a name, and indexes of up to three digits.
	keyStep = regexp.MustCompile(`(?s)^((?:[^.\[\\]|\\.)+)((?:\[\d{1,3}\])*)(?:\.|$)`)
	item    = regexp.MustCompile(`(?s)((?:[^,\\]|\\.)*)(?:,|$)`)
	escaped = regexp.MustCompile(`(?s)\\(.)`)
)

// Set writes to values what Helm's --set would, as in a.b=1,c[0].d=x,e={y,z}.
// With asText it is --set-string, which makes no numbers, booleans or nulls.
func Set(values map[string]any, text string, asText bool) error {
	for text != "" {
		m := assignment.FindStringSubmatch(text)
		if m == nil {
			return errors.New(`expected KEY=VALUE; write a comma in a value as \,`)
		}
		path, err := parseKey(m[1])
		if err != nil {
			return err
		}
		value := scalar(m[3], asText)
		if m[2] != "" {
			var list []any
			for _, found := range item.FindAllStringSubmatch(m[2], -1) {
				list = append(list, scalar(found[1], asText))
			}
			value = list
		} else if strings.HasPrefix(text[len(m[1]):], "={") {
			return errors.Errorf("the value of %s is no list: write one as {a,b}, and an empty one as null", m[1])
		}
		put(values, path, value)
		text = text[len(m[0]):]
	}
	return nil
}

// parseKey returns the names and indexes in a key.
func parseKey(key string) ([]any, error) {
	var path []any
	for rest := key; rest != ""; {
		m := keyStep.FindStringSubmatch(rest)
		if m == nil {
			return nil, errors.Errorf(`%q is not a key such as a.b[0].c; write \. for a dot in a name`, key)
		}
		path = append(path, escaped.ReplaceAllString(m[1], "$1"))
		for _, digits := range strings.FieldsFunc(m[2], func(r rune) bool { return r == '[' || r == ']' }) {
			index, _ := strconv.Atoi(digits) // The pattern admits only small numbers.
			path = append(path, index)
		}
		if len(path) > maxDepth {
			return nil, errors.Errorf("a key may have %d steps", maxDepth)
		}
		rest = rest[len(m[0]):]
	}
	return path, nil
}

func scalar(text string, asText bool) any {
	text = escaped.ReplaceAllString(text, "$1")
	if asText {
		return text
	}
	switch strings.ToLower(text) {
	case "true":
		return true
	case "false":
		return false
	case "null":
		return nil
	}
	if n, err := strconv.ParseInt(text, 10, 64); err == nil && (text == "0" || text[0] != '0') {
		return n
	}
	return text
}

// put returns into with the value at the path, making what is missing on the way.
func put(into any, path []any, value any) any {
	if len(path) == 0 {
		return value
	}
	if index, ok := path[0].(int); ok {
		list, _ := into.([]any)
		list = append(list, make([]any, max(0, index+1-len(list)))...)
		list[index] = put(list[index], path[1:], value)
		return list
	}
	name, _ := path[0].(string)
	mapping, _ := into.(map[string]any)
	if mapping == nil {
		mapping = map[string]any{}
	}
	mapping[name] = put(mapping[name], path[1:], value)
	return mapping
}
