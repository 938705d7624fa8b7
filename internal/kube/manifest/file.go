package manifest

import (
	"bytes"
	"fmt"
	"path/filepath"
	"sort"
	"strings"

	"go.yaml.in/yaml/v3"
)

// A file is the text of one stream, being parsed.
type file struct {
	name   string
	text   []byte
	reader Reader

	// base counts the lines before the text, if that is only a part of the file.
	base int

	// lineStarts holds the offset of each line.
	lineStarts []int

	// size counts the bytes checked so far, each alias at its target's size.
	size int
}

// A value is a parsed document, with the syntax tree that knows its lines.
type value struct {
	data any
	node *yaml.Node
}

func newFile(name string, text []byte, reader Reader) *file {
	f := &file{name: name, text: text, reader: reader, lineStarts: []int{0}}
	// These are the line breaks that the YAML parser counts.
	for at, r := range string(text) {
		if strings.ContainsRune("\n\r\u0085\u2028\u2029", r) && !bytes.HasPrefix(text[at:], []byte("\r\n")) {
			f.lineStarts = append(f.lineStarts, at+len(string(r)))
		}
	}
	return f
}

func (f *file) lineAt(offset int) int { return sort.SearchInts(f.lineStarts, offset+1) }

func (f *file) errorf(line int, format string, args ...any) error {
	return f.errorAt(&yaml.Node{Line: line}, format, args...)
}

func (f *file) errorAt(node *yaml.Node, format string, args ...any) *Error {
	return &Error{File: f.name, Line: f.base + node.Line, Column: node.Column, Cause: fmt.Sprintf(format, args...)}
}

// values parses the file as kubectl does: as JSON if it is JSON, else as YAML.
func (f *file) values() ([]value, error) {
	namedJSON := strings.EqualFold(filepath.Ext(f.name), ".json")
	if !namedJSON && !bytes.HasPrefix(bytes.TrimSpace(f.text), []byte("{")) {
		return f.yamlValues()
	}
	docs, err := f.splitJSON()
	if err == nil {
		return f.jsonValues(docs)
	}
	// A YAML document may open with a brace too.
	values, yamlErr := f.yamlValues()
	if yamlErr != nil && namedJSON {
		return nil, err
	}
	return values, yamlErr
}
