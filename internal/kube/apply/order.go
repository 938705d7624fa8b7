package apply

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/tenon-dev/tenon/internal/kube/manifest"
)

const (
	compositionGroup = "apiextensions.crossplane.io"
	packageGroup     = "pkg.crossplane.io"
)

var (
	crdKind = schema.GroupKind{Group: "apiextensions.k8s.io", Kind: "CustomResourceDefinition"}
	xrdKind = schema.GroupKind{Group: compositionGroup, Kind: "CompositeResourceDefinition"}
	mrdKind = schema.GroupKind{Group: compositionGroup, Kind: "ManagedResourceDefinition"}
	// revisionKind goes before Compositions, or the engine would number their revisions afresh.
	revisionKind = schema.GroupKind{Group: compositionGroup, Kind: "CompositionRevision"}
)

// stages lists the kinds that others depend on, earliest first.
var stages = [][]schema.GroupKind{
	{{Kind: "Namespace"}},
	{crdKind},
	{xrdKind},
	{
		{Kind: "ServiceAccount"}, {Kind: "Secret"}, {Kind: "ConfigMap"}, revisionKind,
		{Group: compositionGroup, Kind: "EnvironmentConfig"},
		{Group: compositionGroup, Kind: "ManagedResourceActivationPolicy"},
		{Group: packageGroup, Kind: "ImageConfig"}, {Group: packageGroup, Kind: "DeploymentRuntimeConfig"},
	},
	{
		{Group: packageGroup, Kind: "Provider"}, {Group: packageGroup, Kind: "Function"},
		{Group: packageGroup, Kind: "Configuration"},
	},
	{{Group: compositionGroup, Kind: "Composition"}, {Group: "tenon.dev", Kind: "Action"}},
	// A manifest may activate an MRD that a provider has installed.
	{mrdKind},
}

// afterPackages is the first stage that waits until the packages are installed.
var afterPackages = len(stages) - 1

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
