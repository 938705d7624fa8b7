package secretcache

import (
	"cmp"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	catalog "github.com/tenon-dev/tenon/apis/catalog/v1alpha1"
	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/runtime/cache"
	"github.com/tenon-dev/tenon/internal/runtime/loop"
)

// OfBindings selects the objects of a kind that Bindings have made.
func OfBindings(gvk schema.GroupVersionKind) cache.Query {
	return cache.Query{GVK: gvk, Labels: catalog.LabelBound, Index: cache.ByController}
}

// Bound returns the Secret of a Binding, or nil. One that the Binding names
// but does not control is not its Secret.
func Bound(reads *loop.Reads, binding map[string]any) (*cache.Object, error) {
	key := types.NamespacedName{
		Namespace: object.KeyOf(binding).Namespace,
		Name:      cmp.Or(object.String(binding, "spec", "secretName"), object.String(binding, "spec", "instanceRef", "name")),
	}
	secret, _, err := reads.Get(OfBindings(secretGVK), key)
	if secret == nil || secret.Controller == "" || string(secret.Controller) != object.String(binding, "metadata", "uid") {
		return nil, err
	}
	return secret, nil
}
