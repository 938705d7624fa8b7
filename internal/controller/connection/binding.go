package connection

import (
	"cmp"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	catalog "github.com/tenon-dev/tenon/apis/catalog/v1alpha1"
	"github.com/tenon-dev/tenon/internal/engine"
	"github.com/tenon-dev/tenon/internal/live"
	"github.com/tenon-dev/tenon/internal/resource"
)

// OfBindings selects the objects of a kind that Bindings have made.
func OfBindings(gvk schema.GroupVersionKind) live.Query {
	return live.Query{GVK: gvk, Labels: catalog.LabelBound, Index: live.ByController}
}

// IsBinding reports whether obj is a Binding of the service catalog.
func IsBinding(obj map[string]any) bool {
	return resource.RefTo(obj).GVK().GroupKind() == catalog.BindingGVK.GroupKind()
}

// Bound returns the Secret of a Binding, or nil. One that the Binding names
// but does not control is not its Secret.
func Bound(reads *engine.Reads, binding map[string]any) (*live.Object, error) {
	key := types.NamespacedName{
		Namespace: resource.KeyOf(binding).Namespace,
		Name:      cmp.Or(resource.String(binding, "spec", "secretName"), resource.String(binding, "spec", "instanceRef", "name")),
	}
	secret, _, err := reads.Get(OfBindings(secretGVK), key)
	if secret == nil || secret.Controller == "" || string(secret.Controller) != resource.String(binding, "metadata", "uid") {
		return nil, err
	}
	return secret, nil
}
