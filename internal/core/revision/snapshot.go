package revision

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"

	v1 "github.com/tenon-dev/tenon/apis/apiextensions/v1"
)

// nameDigits is how much of the hash goes into a revision's name.
const nameDigits = 7

// Of returns the revision of the Composition as it is now, unnumbered.
func Of(comp *v1.Composition) *v1.CompositionRevision {
	hash := Hash(comp)
	suffix := "-" + hash[:nameDigits]
	prefix := comp.Name
	if len(prefix)+len(suffix) > validation.DNS1123SubdomainMaxLength {
		prefix = v1.CompositionNameLabel(comp.Name)
	}
	return &v1.CompositionRevision{
		ObjectMeta: metav1.ObjectMeta{
			Name: prefix + suffix,
			Labels: labels.Merge(comp.Labels, labels.Set{
				v1.LabelCompositionName: v1.CompositionNameLabel(comp.Name),
				v1.LabelCompositionHash: hash[:validation.LabelValueMaxLength],
			}),
			OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(comp, v1.CompositionGVK)},
		},
		Spec: v1.CompositionRevisionSpec{CompositionSpec: *comp.Spec.Content().DeepCopy()},
	}
}
