// Package params gathers the parameters of an Instance or Binding, checks them against a plan's
// schema, and keeps the secret ones out of messages. It does no I/O.
package params

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"maps"
	"slices"

	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/types"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/tenon-dev/tenon/apis/catalog/v1alpha1"
)

// An InvalidError is a fault in the parameters. It quotes no secret.
type InvalidError struct{ error }

func invalid(format string, args ...any) error { return InvalidError{errors.Errorf(format, args...)} }

// Parameters are everything that a spec sends.
type Parameters struct {
	// All is never nil.
	All map[string]any
	// Secret is the part that came from Secrets.
	Secret map[string]any
	// Digest and SecretsDigest are the digests of All and Secret, or empty for an empty map. Both
	// are keyed if there are secret parameters.
	Digest, SecretsDigest string

	digestKey Key
}

// A SecretReader returns the data of a Secret in the object's namespace, and whether it exists.
type SecretReader func(name string) (data map[string][]byte, found bool, err error)

// Gather merges the parameters of the object at key.
func Gather(key types.NamespacedName, order v1alpha1.Order, read SecretReader, digestKey Key) (Parameters, error) {
	p := Parameters{All: map[string]any{}, Secret: map[string]any{}, digestKey: digestKey}
	if order.Parameters != nil && (utiljson.Unmarshal(order.Parameters.Raw, &p.All) != nil || p.All == nil) {
		return Parameters{}, invalid("spec.parameters must be an object")
	}
	for i, source := range order.ParametersFrom {
		ref := source.SecretKeyRef
		data, found, err := read(ref.Name)
		if err != nil {
			return Parameters{}, err
		}
		if !found {
			return Parameters{}, invalid("spec.parametersFrom[%d]: Secret %s does not exist", i, ref.Name)
		}
		var values map[string]any
		// The decoder's error would quote the value.
		if utiljson.Unmarshal(data[ref.Key], &values) != nil {
			return Parameters{}, invalid("spec.parametersFrom[%d]: Secret %s needs a JSON object under the key %s", i, ref.Name, ref.Key)
		}
		for _, name := range slices.Sorted(maps.Keys(values)) {
			if _, given := p.All[name]; given {
				return Parameters{}, invalid("spec.parametersFrom[%d]: parameter %q is given twice: keep one", i, name)
			}
			p.All[name], p.Secret[name] = values[name], values[name]
		}
	}
	p.Digest, p.SecretsDigest = digest(key, p.All), digest(key, p.Secret)
	if len(p.Secret) > 0 {
		p.Digest, p.SecretsDigest = digestKey.keyed(p.Digest), digestKey.keyed(p.SecretsDigest)
	}
	return p, nil
}

// digest is salted with the object's name. Its UID would change in a restore.
func digest(key types.NamespacedName, values map[string]any) string {
	if len(values) == 0 {
		return ""
	}
	h := sha256.New()
	// What was decoded from JSON encodes, and a hash takes any write.
	_ = json.NewEncoder(h).Encode([]any{key.String(), values})
	return hex.EncodeToString(h.Sum(nil)[:digestSize])
}
