package cache

import (
	"bytes"
	"strconv"
	"sync"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/pkg/errors"
)

// A cursor walks over one JSON document. Reading JSON is most of the engine's
// work, and this lets it skip what it does not need. After an error every call
// does nothing.
type cursor struct {
	data   []byte
	input  bytes.Buffer
	tokens jsontext.Decoder
	err    error
	// names holds recent member names, which mostly recur, by a hash of each.
	names [256]string
}

var (
	cursors = sync.Pool{New: func() any { return &cursor{} }}
	lenient = []jsontext.Options{jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)}
)

// walk calls read with a cursor at the start of data.
func walk(data []byte, read func(c *cursor)) error {
	c, _ := cursors.Get().(*cursor)
	defer cursors.Put(c)
	c.data, c.input, c.err = data, *bytes.NewBuffer(data), nil
	c.tokens.Reset(&c.input, lenient...)
	read(c)
	return c.err
}

func (c *cursor) peek() jsontext.Kind {
	if c.err != nil {
		return 0
	}
	return c.tokens.PeekKind()
}

// offset is the end of what has been read.
func (c *cursor) offset() int { return int(c.tokens.InputOffset()) }

// raw returns the next value as a part of the document.
func (c *cursor) raw() []byte {
	if c.err != nil {
		return nil
	}
	value, err := c.tokens.ReadValue()
	if c.err = err; err != nil {
		return nil
	}
	return c.data[c.offset()-len(value) : c.offset()]
}

// text returns the next value if it is a string, and otherwise nothing.
func (c *cursor) text() []byte {
	raw := c.raw()
	if len(raw) == 0 || raw[0] != '"' {
		return nil
	}
	if bytes.IndexByte(raw, '\\') < 0 {
		return raw[1 : len(raw)-1]
	}
	unquoted, _ := jsontext.AppendUnquote(nil, raw) // It replaces what is not UTF-8.
	return unquoted
}

// items calls read, which must read one value, for each item of a list. It skips
// a value of any other type.
func (c *cursor) items(read func()) { c.within('[', ']', read) }

// members is like items, for the members of an object.
func (c *cursor) members(read func(name []byte)) { c.within('{', '}', func() { read(c.text()) }) }

func (c *cursor) within(begin, end jsontext.Kind, read func()) {
	if c.peek() != begin {
		c.raw()
		return
	}
	for _, c.err = c.tokens.ReadToken(); c.err == nil && c.peek() != end; {
		read()
	}
	if c.err == nil {
		_, c.err = c.tokens.ReadToken()
	}
}

// value decodes the next value as Kubernetes does: a whole number is an int64.
func (c *cursor) value() any {
	switch kind := c.peek(); kind {
	case '{':
		out := map[string]any{}
		c.members(func(name []byte) { out[c.name(name)] = c.value() })
		return out
	case '[':
		out := []any{}
		c.items(func() { out = append(out, c.value()) })
		return out
	case '"':
		return string(c.text())
	case '0':
		return number(string(c.raw()))
	case 't', 'f':
		c.raw()
		return kind == 't'
	}
	c.raw()
	return nil
}

func (c *cursor) name(text []byte) string {
	const longest = 64
	if len(text) > longest {
		return string(text)
	}
	var hash uint8
	for _, b := range text {
		hash = hash*31 + b
	}
	if c.names[hash] != string(text) {
		c.names[hash] = string(text)
	}
	return c.names[hash]
}

func number(text string) any {
	if whole, err := strconv.ParseInt(text, 10, 64); err == nil {
		return whole
	}
	f, _ := strconv.ParseFloat(text, 64) // The server has no number that is out of range.
	return f
}

// decodeValue decodes a part of a document that has been walked before.
func decodeValue(data []byte) (out any) {
	if len(data) == 0 {
		return nil
	}
	if err := walk(data, func(c *cursor) { out = c.value() }); err != nil {
		panic(errors.Wrap(err, "cannot decode what was valid JSON"))
	}
	return out
}

func decode(data []byte) map[string]any {
	out, _ := decodeValue(data).(map[string]any)
	return out
}
