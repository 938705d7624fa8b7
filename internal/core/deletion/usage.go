package deletion

import (
	"cmp"

	"github.com/tenon-dev/tenon/apis/apiextensions/v1alpha1"
	protection "github.com/tenon-dev/tenon/apis/protection/v1beta1"
	"github.com/tenon-dev/tenon/internal/core/object"
)

// The fields of a Usage's spec that name an object.
const (
	UsageOf = "of"
	UsageBy = "by"
)

// UsageRef returns the object that a Usage names in spec.of or spec.by. It has no name until
// the selector is resolved. elsewhere says that an annotation puts it in another namespace.
func UsageRef(usage map[string]any, field string) (ref object.Ref, elsewhere bool) {
	side := object.Map(usage, "spec", field)
	if ref, _ = object.RefAt(side, "resourceRef"); ref.Name == "" {
		ref.Namespace = object.String(side, "resourceSelector", "namespace")
	}
	ref.APIVersion, ref.Kind = object.String(side, "apiVersion"), object.String(side, "kind")
	ref.Namespace = cmp.Or(ref.Namespace, object.KeyOf(usage).Namespace)
	there := object.Annotation(usage, protection.AnnotationByNamespace)
	if field == UsageBy && ref.Name != "" && there != "" {
		ref.Namespace, elsewhere = there, there != ref.Namespace
	}
	return ref, elsewhere
}

// IsUsage reports whether ref is of one of the kinds of Usage.
func IsUsage(ref object.Ref) bool {
	switch ref.Kind {
	case protection.UsageGVK.Kind, protection.ClusterUsageGVK.Kind:
		gk := ref.GVK().GroupKind()
		return gk.Group == protection.GroupVersion.Group || gk == v1alpha1.UsageGVK.GroupKind()
	}
	return false
}
