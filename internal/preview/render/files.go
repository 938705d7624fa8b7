package render

import (
	"cmp"
	"encoding/base64"
	"maps"
	"slices"
	"time"

	"github.com/google/uuid"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"

	"github.com/tenon-dev/tenon/internal/core/memory"
	"github.com/tenon-dev/tenon/internal/core/object"
)

// asStored returns a copy of a document, in its namespace and with a Secret's
// stringData in its data.
func (r *Renderer) asStored(doc Object) Object {
	u := &unstructured.Unstructured{Object: runtime.DeepCopyJSON(doc)}
	switch namespaced, known := r.cluster.Namespaced(u.GroupVersionKind().GroupKind()); {
	case namespaced:
		u.SetNamespace(cmp.Or(u.GetNamespace(), metav1.NamespaceDefault))
	case known:
		u.SetNamespace("")
	}
	if object.IsSecret(u.Object) {
		for key := range object.Map(u.Object, "stringData") {
			object.Set(u.Object, base64.StdEncoding.EncodeToString([]byte(object.String(u.Object, "stringData", key))),
				"data", key)
		}
		delete(u.Object, "stringData")
	}
	return u.Object
}

// asExisting completes a stored document. uids holds the UID of each document that has one, by ID.
func (r *Renderer) asExisting(obj Object, uids map[string]string, identify func(Object)) Object {
	ref := object.RefTo(obj)
	if r.Composes(ref.GVK().GroupKind()) {
		identify(obj)
		obj = withEngineOwnership(obj)
	}
	if r.options.Load != nil {
		return obj // Its owners are in the cluster.
	}
	for _, item := range object.Slice(obj, "metadata", "ownerReferences") {
		owner, _ := item.(Object)
		at, _ := object.RefAt(owner)
		namespaced, known := r.cluster.Namespaced(at.GVK().GroupKind())
		beside := object.NewRef(at.GVK(), types.NamespacedName{Namespace: ref.Namespace, Name: at.Name})
		if namespaced || !known && uids[beside.ID()] != "" {
			at = beside
		}
		// A reference goes by kind and name where a file has left out either UID.
		if owner != nil && (uids[at.ID()] == "" || object.String(owner, "uid") == "") {
			owner["uid"] = cmp.Or(uids[at.ID()], string(memory.DerivedUID(uuid.NameSpaceURL, at)))
		}
	}
	return obj
}

// uidsOf adds the UIDs of some documents to those that are known.
func uidsOf(known map[string]string, objects []Object) map[string]string {
	uids := map[string]string{}
	maps.Copy(uids, known)
	for _, obj := range objects {
		uids[object.RefTo(obj).ID()] = uidOf(obj)
	}
	return uids
}

func uidOf(obj Object) string { return object.String(obj, "metadata", "uid") }

func identify(obj Object, space uuid.UUID, created string) {
	uid := string(memory.DerivedUID(space, object.RefTo(obj)))
	for name, value := range map[string]string{"uid": uid, "creationTimestamp": created} {
		if object.String(obj, "metadata", name) == "" {
			object.Set(obj, value, "metadata", name)
		}
	}
}

// withEngineOwnership gives a claim or composite a generation. If it has no managedFields, its
// status is taken to be the engine's, and a bound composite's spec to be its claim's.
func withEngineOwnership(obj Object) Object {
	if object.Value(obj, "metadata", "generation") == nil {
		object.Set(obj, int64(1), "metadata", "generation")
	}
	if object.Value(obj, "metadata", "managedFields") != nil {
		return obj
	}
	for _, item := range object.Slice(obj, "status", object.FieldConditions) {
		if condition, ok := item.(Object); ok && condition["lastTransitionTime"] == nil {
			condition["lastTransitionTime"] = memory.Epoch.Format(time.RFC3339)
		}
	}
	var entries []any
	own := func(field string, value Object, manager memory.Manager) {
		intent := Object{"apiVersion": obj["apiVersion"], "kind": obj["kind"], field: value}
		if applied, err := manager.Apply(nil, intent); err == nil {
			entries = append(entries, object.Slice(applied, "metadata", "managedFields")...)
			object.Set(obj, entries, "metadata", "managedFields")
		}
	}
	if _, bound := object.RefAt(obj, "spec", object.FieldClaimRef); bound {
		spec := maps.Clone(object.Map(obj, "spec"))
		maps.DeleteFunc(spec, func(name string, _ any) bool { return object.IsMachinery(name) })
		own("spec", spec, memory.Manager{Name: object.ManagerClaim})
	}
	if status := object.Map(obj, "status"); len(status) > 0 {
		own("status", status, memory.Manager{Name: object.ManagerComposite, Subresource: "status"})
	}
	return obj
}

// putInput stores the Input's objects, and then its claim or composite.
func (t *tree) putInput(root Object) {
	delete(object.Map(root, "metadata"), "deletionTimestamp") // A render shows what it would build.
	var objects []Object
	for _, obj := range t.input.Objects {
		if object.KeyOf(obj).Name != "" {
			objects = append(objects, t.asStored(obj))
		}
	}
	objects = append(objects, root)
	var uids map[string]string
	if len(objects) > 1 || controllerOf(root) != nil {
		uids = uidsOf(t.uids, slices.Concat(slices.Collect(maps.Values(t.input.Observed)), objects))
	}
	for i, obj := range objects {
		if obj = t.asExisting(obj, uids, t.identify); i < len(objects)-1 {
			t.given[object.RefTo(obj).ID()] = obj
		}
		t.memory.Put(obj)
	}
}

// controllerOf returns the owner reference of an object's controller, or nil.
func controllerOf(obj Object) map[string]any {
	for _, item := range object.Slice(obj, "metadata", "ownerReferences") {
		if owner, _ := item.(map[string]any); owner["controller"] == true {
			return owner
		}
	}
	return nil
}
