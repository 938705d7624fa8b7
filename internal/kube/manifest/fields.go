package manifest

import "os"

// ReadFields returns the one mapping in a file or standard input. It need not
// be a Kubernetes object.
func (r Reader) ReadFields(path string) (map[string]any, error) {
	name, in := "<stdin>", r.Stdin
	if path != Stdin || in == nil {
		opened, err := os.Open(path)
		if err != nil {
			return nil, err
		}
		defer opened.Close() //nolint:errcheck // It was only read.
		name, in = path, opened
	}
	f, err := r.open(name, in)
	if err != nil {
		return nil, err
	}
	values, err := f.values()
	if err != nil {
		return nil, err
	}
	var fields map[string]any
	for _, v := range values {
		mapping, ok := v.data.(map[string]any)
		switch {
		case v.data == nil:
		case !ok || fields != nil:
			return nil, f.errorf(v.node.Line, "expected one mapping of names to values")
		default:
			fields = mapping
		}
	}
	return fields, nil
}
