package resource

import (
	"maps"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
)

// Value returns the value at path, not a copy of it, or nil.
func Value(obj map[string]any, path ...string) any {
	v, _, _ := unstructured.NestedFieldNoCopy(obj, path...)
	return v
}

// String returns the string at path, or "".
func String(obj map[string]any, path ...string) string {
	s, _ := Value(obj, path...).(string)
	return s
}

// Map returns the map at path, not a copy of it, or nil.
func Map(obj map[string]any, path ...string) map[string]any {
	m, _ := Value(obj, path...).(map[string]any)
	return m
}

// Slice returns the list at path, not a copy of it, or nil.
func Slice(obj map[string]any, path ...string) []any {
	s, _ := Value(obj, path...).([]any)
	return s
}

// Set puts value at path, making maps on the way in place of anything else.
func Set(obj map[string]any, value any, path ...string) {
	last := len(path) - 1
	for _, name := range path[:last] {
		next, _ := obj[name].(map[string]any)
		if next == nil {
			next = map[string]any{}
			obj[name] = next
		}
		obj = next
	}
	obj[path[last]] = value
}

// Label returns a label's value, or "".
func Label(obj map[string]any, key string) string {
	return String(obj, "metadata", "labels", key)
}

// Annotation returns an annotation's value, or "".
func Annotation(obj map[string]any, key string) string {
	return String(obj, "metadata", "annotations", key)
}

// TakeAnnotation removes an annotation and returns its value.
func TakeAnnotation(obj map[string]any, key string) string {
	annotations := Map(obj, "metadata", "annotations")
	value, found := annotations[key].(string)
	delete(annotations, key)
	if found && len(annotations) == 0 {
		delete(Map(obj, "metadata"), "annotations")
	}
	return value
}

// WithMetadata returns a shallow copy of obj with the non-empty values added to
// its metadata.
func WithMetadata(obj map[string]any, values map[string]string) map[string]any {
	metadata := map[string]any{}
	maps.Copy(metadata, Map(obj, "metadata"))
	for name, value := range values {
		if value != "" {
			metadata[name] = value
		}
	}
	out := maps.Clone(obj)
	out["metadata"] = metadata
	return out
}

// WithAnnotation returns a shallow copy of obj with one more annotation.
func WithAnnotation(obj map[string]any, key, value string) map[string]any {
	annotations := map[string]any{}
	maps.Copy(annotations, Map(obj, "metadata", "annotations"))
	annotations[key] = value
	out := WithMetadata(obj, nil)
	Set(out, annotations, "metadata", "annotations")
	return out
}

// KeyOf returns an object's namespace and name.
func KeyOf(obj map[string]any) types.NamespacedName {
	return types.NamespacedName{Namespace: String(obj, "metadata", "namespace"), Name: String(obj, "metadata", "name")}
}

// A Ref names an object of any kind.
type Ref struct {
	APIVersion, Kind, Namespace, Name string
}

// RefTo returns a reference to obj.
func RefTo(obj map[string]any) Ref {
	key := KeyOf(obj)
	return Ref{APIVersion: String(obj, "apiVersion"), Kind: String(obj, "kind"), Namespace: key.Namespace, Name: key.Name}
}

// RefAt reads the reference at path, and reports whether it names anything.
func RefAt(obj map[string]any, path ...string) (Ref, bool) {
	m := Map(obj, path...)
	r := Ref{APIVersion: String(m, "apiVersion"), Kind: String(m, "kind"), Namespace: String(m, "namespace"), Name: String(m, "name")}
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
