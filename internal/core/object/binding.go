package object

import (
	"slices"
	"strings"
	"unicode"

	"github.com/pkg/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// AnnotationOfferedTo lists who may bind a composite that has no claim: namespaces,
// claims as NAMESPACE/NAME, or * for every claim.
const AnnotationOfferedTo = TenonPrefix + "offered-to"

// CheckOffer says why a claim may not bind an existing composite whose claimRef
// does not name it.
func CheckOffer(xr, claim *unstructured.Unstructured) error {
	var problem string
	switch _, bound := RefAt(xr.Object, "spec", FieldClaimRef); {
	case bound:
		problem = "is bound to another claim: name another composite, or remove spec.resourceRef"
	case metav1.GetControllerOfNoCopy(xr) != nil || Annotation(xr.Object, AnnotationResourceName) != "":
		problem = "is part of another object: name another composite, or remove spec.resourceRef"
	case Label(xr.Object, LabelReleased) != "":
		problem = "was released by another claim: ask an operator to put this claim in its spec.claimRef, or remove spec.resourceRef"
	case xr.GetDeletionTimestamp() != nil:
		problem = "is being deleted: wait, or name another composite"
	case isOffered(xr, claim) || wasBound(xr, claim):
		return nil
	default:
		problem = "is not offered to this claim: ask an operator to annotate it with " +
			AnnotationOfferedTo + ": " + KeyOf(claim.Object).String() + ", or remove spec.resourceRef"
	}
	return errors.Errorf("spec.resourceRef names %s, which %s", RefTo(xr.Object), problem)
}

func isOffered(xr, claim *unstructured.Unstructured) bool {
	offers := strings.FieldsFunc(Annotation(xr.Object, AnnotationOfferedTo), func(r rune) bool { return r == ',' || unicode.IsSpace(r) })
	return slices.ContainsFunc(offers, func(to string) bool {
		return to == "*" || to == claim.GetNamespace() || to == KeyOf(claim.Object).String()
	})
}

// wasBound reports whether a composite is the claim's own, and has only lost its
// claimRef, as it does when it is replaced.
func wasBound(xr, claim *unstructured.Unstructured) bool {
	return xr.GetName() == CompositeName(claim.GetName(), claim.GetUID(), 0) ||
		Label(xr.Object, LabelClaimName) == claim.GetName() && Label(xr.Object, LabelClaimNamespace) == claim.GetNamespace()
}
