package loop

import (
	"k8s.io/apimachinery/pkg/runtime/schema"

	v1 "github.com/tenon-dev/tenon/apis/apiextensions/v1"
	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/runtime/cache"
)

// Composites selects this shard's composites of an XRD. The composite and claim
// controllers both use it, so each sees the other's writes at once.
func Composites(xrd *v1.CompositeResourceDefinition) cache.Query {
	return cache.Query{GVK: xrd.CompositeGVK(), Index: cache.ByClaim, Division: cache.Exclusive}
}

// Claims selects this shard's claims of an XRD.
func Claims(xrd *v1.CompositeResourceDefinition) cache.Query {
	return cache.Query{GVK: xrd.ClaimGVK(), Index: cache.ByComposite, Division: cache.Exclusive}
}

// Compositions selects every Composition.
func Compositions() cache.Query { return cache.Query{GVK: v1.CompositionGVK} }

// Composed selects this shard's composed resources of a kind, and no other objects.
// The composite and Usage controllers share its watch.
func Composed(gvk schema.GroupVersionKind) cache.Query {
	return cache.Query{GVK: gvk, Labels: object.LabelComposite, Index: cache.ByController, Division: cache.Exclusive}
}
