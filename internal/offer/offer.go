package offer

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/tenon-dev/tenon/apis/apiextensions/v1"
	"github.com/tenon-dev/tenon/internal/resource"
	"github.com/tenon-dev/tenon/internal/schema"
)

const annotationDescription = resource.TenonPrefix + "description"

// Description returns what an XRD or a Composition says of itself, or "".
func Description(o metav1.Object) string { return o.GetAnnotations()[annotationDescription] }

// Serves reports whether a new claim of the XRD can have the Composition.
func Serves(xrd *v1.CompositeResourceDefinition, c *v1.Composition) bool {
	enforced := xrd.Spec.EnforcedCompositionRef
	return schema.CheckCompositeType(&xrd.Spec, v1.TypeReferenceTo(xrd.CompositeGVK()), c.Spec.CompositeTypeRef) == nil &&
		c.DeletionTimestamp == nil && (enforced == nil || enforced.Name == c.Name)
}
