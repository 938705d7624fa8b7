// Package jsonscan reads the parts of a JSON document that are asked for, and skips the rest.
package jsonscan

import (
	"bytes"
	"strconv"
	"sync"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/pkg/errors"
)

// A Cursor walks over one JSON document. Reading JSON is most of the engine's
// work, and this lets it skip what it does not need. After an error every call
// does nothing.
type Cursor struct {
	data   []byte
	input  bytes.Buffer
	tokens jsontext.Decoder
	// Err is the first error. A reader may set it to end the walk.
	Err error
	// names holds recent member names, which mostly recur, by a hash of each.
	names [256]string
}

var (
	cursors = sync.Pool{New: func() any { return &Cursor{} }}
	lenient = []jsontext.Options{jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)}
)

// Walk calls read with a Cursor at the start of data.
func Walk(data []byte, read func(c *Cursor)) error {
	c, _ := cursors.Get().(*Cursor)
	defer cursors.Put(c)
	c.data, c.input, c.Err = data, *bytes.NewBuffer(data), nil
	c.tokens.Reset(&c.input, lenient...)
	read(c)
	return c.Err
}

func (c *Cursor) peek() jsontext.Kind {
	if c.Err != nil {
		return 0
	}
	return c.tokens.PeekKind()
}

// Offset is the end of what has been read.
func (c *Cursor) Offset() int { return int(c.tokens.InputOffset()) }

// Raw returns the next value as a part of the document.
func (c *Cursor) Raw() []byte {
	if c.Err != nil {
		return nil
	}
	value, err := c.tokens.ReadValue()
	if c.Err = err; err != nil {
		return nil
	}
	return c.data[c.Offset()-len(value) : c.Offset()]
}

// Text returns the next value if it is a string, and otherwise nothing.
func (c *Cursor) Text() []byte {
	raw := c.Raw()
	if len(raw) == 0 || raw[0] != '"' {
		return nil
	}
	if bytes.IndexByte(raw, '\\') < 0 {
		return raw[1 : len(raw)-1]
	}
	unquoted, _ := jsontext.AppendUnquote(nil, raw) // It replaces what is not UTF-8.
	return unquoted
}

// Items calls read, which must read one value, for each item of a list. It skips
// a value of any other type.
func (c *Cursor) Items(read func()) { c.within('[', ']', read) }

// Members is like Items, for the members of an object.
func (c *Cursor) Members(read func(name []byte)) { c.within('{', '}', func() { read(c.Text()) }) }

func (c *Cursor) within(begin, end jsontext.Kind, read func()) {
	if c.peek() != begin {
		c.Raw()
		return
	}
	for _, c.Err = c.tokens.ReadToken(); c.Err == nil && c.peek() != end; {
		read()
	}
	if c.Err == nil {
		_, c.Err = c.tokens.ReadToken()
	}
}

// value decodes the next value as Kubernetes does: a whole number is an int64.
func (c *Cursor) value() any {
	switch kind := c.peek(); kind {
	case '{':
		out := map[string]any{}
		c.Members(func(name []byte) { out[c.Name(name)] = c.value() })
		return out
	case '[':
		out := []any{}
		c.Items(func() { out = append(out, c.value()) })
		return out
	case '"':
		return string(c.Text())
	case '0':
		return number(string(c.Raw()))
	case 't', 'f':
		c.Raw()
		return kind == 't'
	}
	c.Raw()
	return nil
}

// Name returns text as a string, and allocates none for a name that it has seen lately.
func (c *Cursor) Name(text []byte) string {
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

// Value decodes a part of a document that has been walked before.
func Value(data []byte) (out any) {
	if len(data) == 0 {
		return nil
	}
	if err := Walk(data, func(c *Cursor) { out = c.value() }); err != nil {
		panic(errors.Wrap(err, "cannot decode what was valid JSON"))
	}
	return out
}

// Object is Value for an object. It returns nil for anything else.
func Object(data []byte) map[string]any {
	out, _ := Value(data).(map[string]any)
	return out
}

// Span calls read, and returns the part of the document that it has read, with its offset.
func (c *Cursor) Span(read func()) (part []byte, start int) {
	start = c.Offset()
	read()
	return c.data[start:c.Offset()], start
}
