package object

import (
	"slices"
	"strings"

	"github.com/pkg/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// An Origin says whether a claim is a resource of a composite.
type Origin int

// The origins.
const (
	// Unproven means that no composite records the claim as its resource.
	Unproven Origin = iota
	// Exported means that the claim's label names a composite that it used to have, as in a manifest taken
	// from another cluster. No composite has that name, so the claim could as well have chosen it in
	// spec.resourceRef.
	Exported
	// ComposedInNamespace means that the claim is a resource of a namespaced composite. A tenant chooses that
	// composite's name and labels.
	ComposedInNamespace
	// ComposedByCluster means that the claim is a resource of a cluster-scoped composite.
	ComposedByCluster
)

// OriginOf tells whether a claim is a resource of the composite that it names as
// its controller. A claim's author can write any owner reference, so the composite
// must record the claim too.
func OriginOf(claim *unstructured.Unstructured, parent Composite) Origin {
	id := RefTo(claim.Object).ID()
	recorded := slices.ContainsFunc(parent.ResourceRefs(), func(r Ref) bool { return r.ID() == id })
	switch {
	case !recorded || !metav1.IsControlledBy(claim, parent) || Label(claim.Object, LabelComposite) != parent.rootName():
		return Unproven
	case parent.GetNamespace() != "":
		return ComposedInNamespace
	}
	return ComposedByCluster
}

// FormerComposite returns the name in a claim's label LabelComposite if it has the
// form of one derived for that claim, and otherwise "".
func FormerComposite(claim *unstructured.Unstructured) string {
	name := Label(claim.Object, LabelComposite)
	suffix, derived := strings.CutPrefix(name, claim.GetName()+"-")
	if !derived || len(name) != len(CompositeName(claim.GetName(), "", 0)) || strings.Contains(suffix, "-") {
		return ""
	}
	return name
}

// NameTaken returns the error for a new composite whose name a composite of another kind has. The resources of
// both would have the same label LabelComposite.
func NameTaken(asked Ref, otherKind string) error {
	return errors.Errorf("spec.resourceRef names %s, but a composite of kind %s has that name: "+
		"choose another, or remove spec.resourceRef", asked, otherKind)
}

// InheritParentMetadata copies to the intent for a claim's composite the label and annotations that make it part of a
// parent composite's tree. Selectors match resources by that label, so only a claim that was itself composed
// may pass it on. existing is the stored composite, or nil.
func InheritParentMetadata(intent, claim, existing map[string]any, origin Origin) {
	annotations := []string{AnnotationResourceName, AnnotationLineage}
	from := claim
	switch origin {
	case ComposedInNamespace, ComposedByCluster:
	case Exported:
		annotations = nil
	case Unproven:
		// A restored claim waits for its parent to adopt it. Until then its composite keeps the metadata that
		// it has, which it needs to recognize its own resources.
		controlled := metav1.GetControllerOfNoCopy(&unstructured.Unstructured{Object: claim}) != nil
		if !controlled && !slices.ContainsFunc(annotations, func(key string) bool { return Annotation(claim, key) != "" }) {
			return
		}
		from = existing
	}
	root := Label(from, LabelComposite)
	if origin == ComposedInNamespace {
		// A tenant chooses the claim's label, so the composite keeps the one that its resources have.
		root = Label(existing, LabelComposite)
	}
	if root != "" && root != KeyOf(intent).Name {
		Set(intent, root, "metadata", "labels", LabelComposite)
	}
	for _, key := range annotations {
		if value := Annotation(from, key); value != "" {
			Set(intent, value, "metadata", "annotations", key)
		}
	}
}
