package manifest

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/tenon-dev/tenon/internal/core/object"
)

// isEngineType reports whether a type, which may lack its group, is one that the engine itself defines.
func isEngineType(gk schema.GroupKind) bool {
	if gk.Group == "" {
		return slices.Contains([]string{xrdKind.Kind, compositionKind.Kind, TestKind.Kind}, gk.Kind)
	}
	return slices.Contains([]string{xrdKind.Group, "ops.crossplane.io", "tenon.dev"}, gk.Group) ||
		strings.HasSuffix(gk.Group, ".tenon.dev")
}

// OfPlatform returns a function that tells whether a type is the engine's, or in the group of one of the documents'
// XRDs or Compositions. A type that lacks its group goes by its kind.
func OfPlatform(docs []Document) func(schema.GroupKind) bool {
	var defined []schema.GroupKind
	for _, doc := range docs {
		if doc.groupKind() == compositionKind {
			defined = append(defined, doc.subject())
		}
		defined = append(defined, doc.defines()...)
	}
	return func(gk schema.GroupKind) bool {
		return isEngineType(gk) || slices.ContainsFunc(defined, func(d schema.GroupKind) bool {
			return gk.Group != "" && gk.Group == d.Group || gk.Group == "" && gk.Kind != "" && gk.Kind == d.Kind
		})
	}
}

var (
	xrdKind         = schema.GroupKind{Group: "apiextensions.crossplane.io", Kind: "CompositeResourceDefinition"}
	compositionKind = schema.GroupKind{Group: xrdKind.Group, Kind: "Composition"}
)

func (d Document) groupKind() schema.GroupKind { return d.Object.GroupVersionKind().GroupKind() }

// defines returns the kinds of an XRD's composites and claims, and nothing for another document.
func (d Document) defines() (kinds []schema.GroupKind) {
	for _, names := range []string{"names", "claimNames"} {
		if kind := object.String(d.Object.Object, "spec", names, "kind"); kind != "" && d.groupKind() == xrdKind {
			kinds = append(kinds, schema.GroupKind{Group: object.String(d.Object.Object, "spec", "group"), Kind: kind})
		}
	}
	return kinds
}

// subject returns the kind that a Composition composes, and another document's own kind.
func (d Document) subject() schema.GroupKind {
	if d.groupKind() != compositionKind {
		return d.groupKind()
	}
	ref := object.Map(d.Object.Object, "spec", "compositeTypeRef")
	return schema.FromAPIVersionAndKind(object.String(ref, "apiVersion"), object.String(ref, "kind")).GroupKind()
}
