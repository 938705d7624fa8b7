package manifest

import "go.yaml.in/yaml/v3"

// Syntax returns the object's syntax tree, which has the order of its keys. It
// is shared, and nil for a document that was not read from a file.
func (d Document) Syntax() *yaml.Node { return d.node }
