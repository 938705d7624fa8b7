package offering

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/tenon-dev/tenon/apis/apiextensions/v1"
	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/core/xrd"
)

const annotationDescription = object.TenonPrefix + "description"

// Description returns what an XRD or a Composition says of itself, or "".
func Description(o metav1.Object) string { return o.GetAnnotations()[annotationDescription] }

// Serves reports whether a new claim of the XRD can have the Composition.
func Serves(def *v1.CompositeResourceDefinition, c *v1.Composition) bool {
	enforced := def.Spec.EnforcedCompositionRef
	return xrd.CheckCompositeType(&def.Spec, v1.TypeReferenceTo(def.CompositeGVK()), c.Spec.CompositeTypeRef) == nil &&
		c.DeletionTimestamp == nil && (enforced == nil || enforced.Name == c.Name)
}
