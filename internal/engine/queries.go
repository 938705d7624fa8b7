package engine

import (
	"k8s.io/apimachinery/pkg/runtime/schema"

	v1 "github.com/tenon-dev/tenon/apis/apiextensions/v1"
	"github.com/tenon-dev/tenon/internal/live"
	"github.com/tenon-dev/tenon/internal/resource"
)

// Composites selects this shard's composites of an XRD. The composite and claim
// controllers both use it, so each sees the other's writes at once.
func Composites(xrd *v1.CompositeResourceDefinition) live.Query {
	return live.Query{GVK: xrd.CompositeGVK(), Index: live.ByClaim, Division: live.Exclusive}
}

// Claims selects this shard's claims of an XRD.
func Claims(xrd *v1.CompositeResourceDefinition) live.Query {
	return live.Query{GVK: xrd.ClaimGVK(), Index: live.ByComposite, Division: live.Exclusive}
}

// Compositions selects every Composition.
func Compositions() live.Query { return live.Query{GVK: v1.CompositionGVK} }

// Composed selects this shard's composed resources of a kind, and no other objects.
// The composite and Usage controllers share its watch.
func Composed(gvk schema.GroupVersionKind) live.Query {
	return live.Query{GVK: gvk, Labels: resource.LabelComposite, Index: live.ByController, Division: live.Exclusive}
}
