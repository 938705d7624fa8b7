package shard

import (
	"cmp"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/tenon-dev/tenon/internal/core/object"
)

// Home returns the bucket that a claim, or a composite without one, belongs in.
//
// A namespace's objects share a bucket, so one shard sees those that count
// against its limits. But what a composite has composed stays with that
// composite, which sets the label; until it has, Home makes a guess.
func Home(u *unstructured.Unstructured) string {
	root := object.Label(u.Object, object.LabelComposite)
	if root != "" && metav1.GetControllerOfNoCopy(u) != nil {
		return cmp.Or(Of(u.Object), For(cmp.Or(object.Label(u.Object, object.LabelClaimNamespace), u.GetNamespace(), root)))
	}
	if u.GetNamespace() != "" {
		return For(u.GetNamespace())
	}
	// One that has outlived its claim stays where it was.
	return cmp.Or(Of(u.Object), For(u.GetName()))
}
