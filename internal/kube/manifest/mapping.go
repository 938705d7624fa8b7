package manifest

import (
	"os"
)

// A Mapping is a document that need not be a Kubernetes object.
type Mapping struct {
	Fields map[string]any
	Line   int
}

// ReadMappings returns the documents in a file or standard input, which must be mappings.
func (r Reader) ReadMappings(path string) ([]Mapping, error) {
	return r.readMappings(path, false)
}

// ReadFields returns the one mapping in a file or standard input, or nil if it is empty.
func (r Reader) ReadFields(path string) (map[string]any, error) {
	mappings, err := r.readMappings(path, true)
	if len(mappings) == 0 {
		return nil, err
	}
	return mappings[0].Fields, nil
}

func (r Reader) readMappings(path string, single bool) ([]Mapping, error) {
	in := r.Stdin
	if path != Stdin || in == nil {
		opened, err := os.Open(path)
		if err != nil {
			return nil, err
		}
		defer opened.Close() //nolint:errcheck // It was only read.
		in = opened
	}
	f, err := r.open(NameOf(path), in)
	if err != nil {
		return nil, err
	}
	values, err := f.values()
	var mappings []Mapping
	for _, v := range values {
		switch fields, ok := v.data.(map[string]any); {
		case v.data == nil:
		case single && (!ok || len(mappings) > 0):
			return nil, f.errorf(v.node.Line, "expected one mapping of names to values")
		case !ok:
			return nil, f.errorAt(v.node, "expected a mapping of names to values")
		default:
			mappings = append(mappings, Mapping{Fields: fields, Line: v.node.Line})
		}
	}
	return mappings, err
}
