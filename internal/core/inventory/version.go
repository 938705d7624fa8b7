package inventory

import (
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/tenon-dev/tenon/internal/core/object"
)

// Want returns the reference that the target's template has, after moving the
// template to the version that served gives for its type.
func (t *Desired) Want(served func(schema.GroupVersionKind) schema.GroupVersionKind) object.Ref {
	want := object.RefTo(t.Rendered.Object)
	if gvk := served(want.GVK()); gvk != want.GVK() {
		want.APIVersion = gvk.GroupVersion().String()
		t.Rendered.Object["apiVersion"] = want.APIVersion
	}
	return want
}
