package gotemplate

import (
	"crypto/rand"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	yamlv3 "go.yaml.in/yaml/v3"

	"github.com/tenon-dev/tenon/internal/core/object"
)

// holeSteps is the price of confining one value, beside that of parsing.
const holeSteps = 20

// A parser reads the first value of a text. With alone, it refuses a text that
// goes on after that.
type parser func(text string, alone bool) (any, error)

// A place is where a hole lies in the structure that the template's author wrote.
type place struct {
	// scalar is nil in a comment.
	scalar        *yamlv3.Node
	isKey, inFlow bool
	// indentation is that of a block scalar.
	indentation int
}

// A confinement reads one document so that its data cannot change its structure.
// The author's text is parsed with a token in each hole, which shows the hole's
// place. Each hole is then read by itself, and the result takes its token's place
// in the parsed document.
type confinement struct {
	*meter
	doc   traced
	parse parser
	holes []*hole
	// prefix starts every token. It is random, so data cannot spell one.
	prefix string
	// values are what the tokens of the final text stand for, by their number.
	values []any
}

func (m *meter) confine(doc traced, parse parser) (any, error) {
	if err := m.spend(float64(holeSteps * len(doc.data))); err != nil {
		return nil, err
	}
	c := &confinement{meter: m, doc: doc, parse: parse, holes: holesOf(doc), prefix: "x" + rand.Text() + "_"}
	if err := c.findPlaces(); err != nil {
		return nil, err
	}
	text, err := c.write(c.resolveHole)
	if err != nil {
		return nil, err
	}
	value, err := parse(text, false)
	if err != nil {
		return nil, err
	}
	return c.fill(value)
}

// write returns the author's text with something else in each hole.
func (c *confinement) write(instead func(*hole) (string, error)) (string, error) {
	out, end := &buffer{meter: c.meter}, 0
	for _, h := range c.holes {
		text, err := instead(h)
		if err == nil {
			_, err = out.Write([]byte(c.doc.text[end:h.start] + text))
		}
		if err != nil {
			return "", err
		}
		end = h.end
	}
	return out.text.String() + c.doc.text[end:], nil
}

func (c *confinement) token(number int) string { return c.prefix + strconv.Itoa(number) + "_" }

// cutToken finds the first token in a text.
func (c *confinement) cutToken(text string) (before string, number int, after string, found bool) {
	if before, after, found = strings.Cut(text, c.prefix); !found {
		return text, 0, "", false
	}
	digits, after, _ := strings.Cut(after, "_")
	number, _ = strconv.Atoi(digits)
	return before, number, after, true
}

func (c *confinement) findPlaces() error {
	for i, h := range c.holes {
		if h.token = c.token(i); h.mayBeBlock() {
			h.readBlock(c.parse)
		}
	}
	text, err := c.write(func(h *hole) (string, error) { return h.placeholder(), nil })
	if err == nil {
		err = c.payToParse(text)
	}
	if err != nil {
		return err
	}
	var root yamlv3.Node
	if err := yamlv3.Unmarshal([]byte(text), &root); err != nil {
		return invalidYAML(err)
	}
	c.locate(&root, place{})
	return nil
}

func (c *confinement) locate(node *yamlv3.Node, at place) {
	for i, child := range node.Content {
		isKey := node.Kind == yamlv3.MappingNode && i%2 == 0
		c.locate(child, place{isKey: isKey, inFlow: at.inFlow || node.Style&yamlv3.FlowStyle != 0})
	}
	before, number, rest, found := c.cutToken(node.Value)
	if !found || node.Kind != yamlv3.ScalarNode {
		return
	}
	at.scalar = node
	at.indentation = max(1, c.holes[number].indentation-leadingSpaces(before[strings.LastIndexByte(before, '\n')+1:]))
	for ; found; _, number, rest, found = c.cutToken(rest) {
		c.holes[number].place = at
	}
}

// resolveHole returns what the final text has in a hole.
func (c *confinement) resolveHole(h *hole) (string, error) {
	switch scalar := h.place.scalar; {
	case scalar == nil && h.ownsLine() && !h.valid:
		return "", c.refuse(h)
	case scalar == nil:
		return "", nil
	case scalar.Style&(yamlv3.LiteralStyle|yamlv3.FoldedStyle) != 0:
		// The parser folds and chomps the lines that it sees.
		if h.fitsBlockScalar() {
			return h.text, nil
		}
		return c.holdText(h.unindented(min(h.indent, h.place.indentation))), nil
	case scalar.Style&yamlv3.DoubleQuotedStyle != 0:
		return c.holdText(h.quotedText(c.parse, `"`)), nil
	case scalar.Style&yamlv3.SingleQuotedStyle != 0:
		return c.holdText(h.quotedText(c.parse, `'`)), nil
	case scalar.Value != h.token || scalar.Style&yamlv3.TaggedStyle != 0 && !h.ownsLine():
		return c.holdText(h.plainText()), nil
	}
	return c.resolveNode(h)
}

// resolveNode is resolveHole for a hole that is a whole YAML node. Keys are written out, so that the parser
// decides between repeated ones.
func (c *confinement) resolveNode(h *hole) (string, error) {
	var lines []string
	switch mapping, sequence := h.block(); {
	case h.mixed && h.startsValue(),
		h.place.isKey && h.place.inFlow && !strings.HasPrefix(strings.TrimLeft(h.after, " "), ":"):
		return "", c.refuse(h)
	case mapping != nil:
		for _, key := range slices.Sorted(maps.Keys(mapping)) {
			lines = append(lines, strconv.Quote(key)+": "+c.holdValue(mapping[key]))
		}
	case sequence != nil:
		for _, item := range sequence {
			lines = append(lines, "- "+c.holdValue(item))
		}
	case h.place.isKey:
		key, ok := h.plainValue(c.parse).(string)
		if !ok {
			key = h.plainText()
		}
		return strconv.Quote(key), nil
	default:
		return c.holdValue(h.plainValue(c.parse)), nil
	}
	if err := fits(float64(len(lines) * len(h.before))); err != nil {
		return "", err
	}
	return strings.Join(lines, "\n"+h.padding()), nil
}

func (c *confinement) refuse(h *hole) error {
	// A hole that could not be read may have met a limit.
	if err := c.spend(0); err != nil {
		return err
	}
	return c.doc.placeError(h.span)
}

// holdText returns the token for a part of a string.
func (c *confinement) holdText(text string) string {
	c.values = append(c.values, strings.ToValidUTF8(text, "\uFFFD"))
	return c.token(len(c.values) - 1)
}

// holdValue returns the token for a whole value, in quotes so that it is JSON too.
func (c *confinement) holdValue(value any) string {
	if text, ok := value.(string); ok {
		return `"` + c.holdText(text) + `"`
	}
	c.values = append(c.values, value)
	return `"` + c.token(len(c.values)-1) + `"`
}

// fill replaces the tokens in a parsed value, which it changes.
func (c *confinement) fill(value any) (_ any, err error) {
	switch v := value.(type) {
	case string:
		if strings.Contains(v, c.prefix) {
			return c.fillString(v)
		}
	case []any:
		for i := 0; i < len(v) && err == nil; i++ {
			v[i], err = c.fill(v[i])
		}
	case map[any]any:
		fields := make(map[string]any, len(v))
		for key, e := range v {
			fields[fmt.Sprint(key)] = e
		}
		return c.fill(fields)
	case map[string]any:
		err = c.fillObject(v)
	}
	return value, err
}

// fillObject lets no key that has data in it replace one of the author's.
func (c *confinement) fillObject(fields map[string]any) (err error) {
	var withData []string
	for key, value := range fields {
		if fields[key], err = c.fill(value); err != nil {
			return err
		}
		if strings.Contains(key, c.prefix) {
			withData = append(withData, key)
		}
	}
	slices.Sort(withData)
	for _, key := range withData {
		filled, err := c.fillString(key)
		if err != nil {
			return err
		}
		name, _ := filled.(string)
		if _, taken := fields[name]; !taken {
			fields[name] = fields[key]
		}
		delete(fields, key)
	}
	return nil
}

func (c *confinement) fillString(text string) (any, error) {
	before, number, rest, found := c.cutToken(text)
	// An alias repeats a token, so each use is paid for and copied.
	var out strings.Builder
	for ; found; before, number, rest, found = c.cutToken(rest) {
		size, err := c.visit(c.values[number])
		if err == nil {
			err = c.allocate(size)
		}
		if err != nil {
			return nil, err
		}
		part, ok := c.values[number].(string)
		if !ok {
			return object.Clone(c.values[number]), nil
		}
		out.WriteString(before + part)
	}
	return out.String() + before, nil
}
