package kinds

import (
	"sync"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/managedfields"
	"k8s.io/client-go/applyconfigurations"
	"k8s.io/client-go/kubernetes/scheme"
)

var builtinTypes = sync.OnceValue(func() managedfields.TypeConverter {
	return applyconfigurations.NewTypeConverter(scheme.Scheme)
})

// Types says how a server-side apply merges the lists and maps of a kind. It returns
// nil for a kind that is not known.
func (c *Cluster) Types(gvk schema.GroupVersionKind) managedfields.TypeConverter {
	kind, err := c.Kind(gvk)
	switch {
	case err != nil:
		return nil
	case kind.CRD == nil:
		return builtinTypes()
	}
	types, _ := kind.types() // Without them, each list is replaced whole.
	return types
}
