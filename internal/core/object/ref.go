package object

import (
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
)

// A Ref names an object of any kind.
type Ref struct {
	APIVersion, Kind, Namespace, Name string
}

// NewRef returns the reference to the object of a type at key.
func NewRef(gvk schema.GroupVersionKind, key types.NamespacedName) Ref {
	return Ref{APIVersion: gvk.GroupVersion().String(), Kind: gvk.Kind, Namespace: key.Namespace, Name: key.Name}
}

// RefTo returns a reference to obj.
func RefTo(obj map[string]any) Ref {
	key := KeyOf(obj)
	return Ref{APIVersion: String(obj, "apiVersion"), Kind: String(obj, "kind"), Namespace: key.Namespace, Name: key.Name}
}

// RefAt reads the reference at path, and reports whether it names anything.
func RefAt(obj map[string]any, path ...string) (Ref, bool) {
	m := Map(obj, path...)
	r := Ref{
		APIVersion: String(m, "apiVersion"), Kind: String(m, "kind"), Namespace: String(m, "namespace"),
		Name: String(m, "name"),
	}
	return r, r.Name != ""
}

// GVK returns the reference's type.
func (r Ref) GVK() schema.GroupVersionKind { return schema.FromAPIVersionAndKind(r.APIVersion, r.Kind) }

// Key returns the reference's namespace and name.
func (r Ref) Key() types.NamespacedName {
	return types.NamespacedName{Namespace: r.Namespace, Name: r.Name}
}

// ID identifies the object, at whatever version it is read.
func (r Ref) ID() string {
	return r.GVK().GroupKind().String() + "/" + r.Namespace + "/" + r.Name
}

// String names the object for a person.
func (r Ref) String() string {
	switch {
	case r.Name == "":
		return r.Kind
	case r.Namespace == "":
		return r.Kind + " " + r.Name
	}
	return r.Kind + " " + r.Namespace + "/" + r.Name
}

// Value returns the reference as it is stored, without its empty fields.
func (r Ref) Value() map[string]any {
	out := map[string]any{"apiVersion": r.APIVersion, "kind": r.Kind}
	if r.Name != "" {
		out["name"] = r.Name
	}
	if r.Namespace != "" {
		out["namespace"] = r.Namespace
	}
	return out
}

// ControllerRef returns the owner reference that makes owner the controller.
func ControllerRef(owner *unstructured.Unstructured) map[string]any {
	return map[string]any{
		"apiVersion":         owner.GetAPIVersion(),
		"kind":               owner.GetKind(),
		"name":               owner.GetName(),
		"uid":                string(owner.GetUID()),
		"controller":         true,
		"blockOwnerDeletion": true,
	}
}

// ControlledBy reports whether obj names owner at the owner's present version.
// The garbage collector cannot follow a reference to one that is not served.
func ControlledBy(obj map[string]any, owner *unstructured.Unstructured) bool {
	return slices.ContainsFunc(Slice(obj, "metadata", "ownerReferences"), func(item any) bool {
		ref, _ := item.(map[string]any)
		return ref["controller"] == true && String(ref, "uid") == string(owner.GetUID()) &&
			String(ref, "apiVersion") == owner.GetAPIVersion()
	})
}

// WithController returns obj's owner references, with owner as the controller.
func WithController(obj map[string]any, owner *unstructured.Unstructured) []any {
	others := slices.DeleteFunc(slices.Clone(Slice(obj, "metadata", "ownerReferences")), func(item any) bool {
		ref, _ := item.(map[string]any)
		return String(ref, "uid") == string(owner.GetUID())
	})
	return append(others, ControllerRef(owner))
}
