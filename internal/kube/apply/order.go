package apply

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/tenon-dev/tenon/internal/kube/manifest"
)

const compositionGroup = "apiextensions.crossplane.io"

var (
	crdKind = schema.GroupKind{Group: "apiextensions.k8s.io", Kind: "CustomResourceDefinition"}
	xrdKind = schema.GroupKind{Group: compositionGroup, Kind: "CompositeResourceDefinition"}
	// testKind is often in the same folder as manifests, but no server has it.
	testKind = schema.GroupKind{Group: "tenon.dev", Kind: "CompositionTest"}
)

// stages lists the kinds that others depend on, earliest first.
var stages = [][]schema.GroupKind{
	{{Kind: "Namespace"}},
	{crdKind},
	{xrdKind},
	{
		{Kind: "ServiceAccount"},
		{Kind: "Secret"},
		{Kind: "ConfigMap"},
		{Group: compositionGroup, Kind: "EnvironmentConfig"},
		{Group: "pkg.crossplane.io", Kind: "Function"},
	},
	{{Group: compositionGroup, Kind: "Composition"}},
}

// Order returns the documents with those that others depend on first, and
// otherwise as given. Only the server knows which kinds are claims and
// composites, so it is Apply that moves those to the end.
func Order(docs []manifest.Document) []manifest.Document {
	return slices.SortedStableFunc(slices.Values(docs), func(a, b manifest.Document) int {
		return cmp.Compare(stage(a), stage(b))
	})
}

func stage(doc manifest.Document) int {
	kind := doc.Object.GroupVersionKind().GroupKind()
	for i, kinds := range stages {
		if slices.Contains(kinds, kind) {
			return i
		}
	}
	return len(stages)
}
