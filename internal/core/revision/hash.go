// Package revision identifies the content of a Composition.
package revision

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"

	"sigs.k8s.io/yaml"

	v1 "github.com/tenon-dev/tenon/apis/apiextensions/v1"
)

// Hash identifies the content of a Composition: it is the hex SHA-256 of the
// YAML of its labels, annotations and spec. It equals Crossplane's, so either
// engine recognises the other's revisions.
func Hash(comp *v1.Composition) string {
	return HashOf(comp.Labels, comp.Annotations, comp.Spec.Content())
}

// HashOf returns the hex SHA-256 of the YAML of its arguments.
func HashOf(parts ...any) string {
	h := sha256.New()
	for _, part := range parts {
		text, err := yaml.Marshal(part)
		if err != nil {
			// YAML cannot hold some control characters that JSON can. What was
			// decoded from JSON always encodes as JSON again.
			text, _ = json.Marshal(part)
		}
		h.Write(text)
	}
	return hex.EncodeToString(h.Sum(nil))
}
