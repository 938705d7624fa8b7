package rollout

import (
	"cmp"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/tenon-dev/tenon/apis/apiextensions/v1"
)

// OwnRevisions returns the listed revisions that comp controls, oldest first. It
// reuses the slice.
func OwnRevisions(comp *v1.Composition, listed []v1.CompositionRevision) []v1.CompositionRevision {
	own := slices.DeleteFunc(listed, func(r v1.CompositionRevision) bool { return !metav1.IsControlledBy(&r, comp) })
	slices.SortFunc(own, func(a, b v1.CompositionRevision) int { return cmp.Compare(a.Spec.Revision, b.Spec.Revision) })
	return own
}
