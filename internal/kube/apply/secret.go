package apply

import (
	"maps"
	"slices"

	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// checkSecret refuses a Secret with a value that is not text. The server would quote that value in its error.
func checkSecret(object *unstructured.Unstructured) error {
	if object.GetAPIVersion() != "v1" || object.GetKind() != "Secret" {
		return nil
	}
	for _, field := range []string{"data", "stringData"} {
		values, ok := object.Object[field].(map[string]any)
		if !ok && object.Object[field] != nil {
			return errors.Errorf("%s must map keys to text", field)
		}
		for _, key := range slices.Sorted(maps.Keys(values)) {
			if _, ok := values[key].(string); !ok && values[key] != nil {
				return errors.Errorf("%s.%s must be text: put it in quotes", field, key)
			}
		}
	}
	return nil
}
