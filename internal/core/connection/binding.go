package connection

import (
	"cmp"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	catalog "github.com/tenon-dev/tenon/apis/catalog/v1alpha1"
	"github.com/tenon-dev/tenon/internal/core/cluster"
	"github.com/tenon-dev/tenon/internal/core/object"
)

// OfBindings selects the objects of a kind that Bindings have made.
func OfBindings(gvk schema.GroupVersionKind) cluster.Query {
	return cluster.Query{GVK: gvk, Labels: catalog.LabelBound, Index: cluster.ByController}
}

// Bound returns the Secret of a Binding, or nil. One that the Binding names
// but does not control is not its Secret.
func Bound(c cluster.Cluster, binding map[string]any) (*cluster.Object, error) {
	key := types.NamespacedName{
		Namespace: object.KeyOf(binding).Namespace,
		Name:      cmp.Or(object.String(binding, "spec", "secretName"), object.String(binding, "spec", "instanceRef", "name")),
	}
	secret, _, err := c.Get(OfBindings(secretGVK), key)
	if secret == nil || secret.Controller == "" || string(secret.Controller) != object.String(binding, "metadata", "uid") {
		return nil, err
	}
	return secret, nil
}
