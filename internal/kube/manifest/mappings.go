package manifest

import "io"

// A Mapping is a document that need not be a Kubernetes object.
type Mapping struct {
	Fields map[string]any
	Line   int
}

// ParseMappings returns the documents in one stream, which must be mappings.
func (r Reader) ParseMappings(name string, in io.Reader) ([]Mapping, error) {
	f, err := r.open(name, in)
	if err != nil {
		return nil, err
	}
	values, err := f.values()
	if err != nil {
		return nil, err
	}
	var mappings []Mapping
	for _, v := range values {
		if fields, ok := v.data.(map[string]any); ok {
			mappings = append(mappings, Mapping{Fields: fields, Line: f.base + v.node.Line})
		} else if v.data != nil {
			return nil, f.errorAt(v.node, "expected a mapping of names to values")
		}
	}
	return mappings, nil
}
