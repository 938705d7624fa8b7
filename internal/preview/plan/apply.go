package plan

import (
	"encoding/base64"
	"strings"

	"github.com/pkg/errors"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/managedfields"

	"github.com/tenon-dev/tenon/internal/core/memory"
	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/kube/manifest"
)

// asIntent drops what a server would set, as an exported object has it, and
// moves a Secret's stringData into its data.
func asIntent(obj Object) error {
	delete(obj, "status")
	manifest.DropServerMetadata(obj)
	object.TakeAnnotation(obj, corev1.LastAppliedConfigAnnotation)
	if !object.IsSecret(obj) {
		return nil
	}
	for key, value := range object.Map(obj, "stringData") {
		text, ok := value.(string)
		if !ok {
			return errors.Errorf("stringData.%s must be text: put it in quotes", key)
		}
		object.Set(obj, base64.StdEncoding.EncodeToString([]byte(text)), "data", key)
	}
	delete(obj, "stringData")
	return nil
}

// applied returns an object once its author has applied intent to it, and that author's field manager.
func applied(live, intent Object, types managedfields.TypeConverter) (_ Object, manager string, _ error) {
	manager = "kubectl"
	if live != nil {
		u := document(live).Object.DeepCopy()
		entries := u.GetManagedFields()
		if i := author(entries); i >= 0 {
			// A client-side apply removes the fields that it no longer has, too.
			manager, entries[i].Operation = entries[i].Manager, metav1.ManagedFieldsOperationApply
			u.SetManagedFields(entries)
		}
		live = u.Object
	}
	intent = object.Merge(nil, intent, object.MergeRules{NullRemoves: true})
	merged, err := memory.Manager{Name: manager, Types: types}.Apply(live, intent)
	if note := object.Annotation(live, corev1.LastAppliedConfigAnnotation); note != "" && err == nil {
		merged = object.WithAnnotation(merged, corev1.LastAppliedConfigAnnotation, note)
	}
	return merged, manager, err
}

// author returns the entry that the files are taken to come from, or -1. It is the one
// that has set the most, of those that apply or else of all. The engine is never the author.
func author(entries []metav1.ManagedFieldsEntry) int {
	applies := func(e metav1.ManagedFieldsEntry) bool {
		return e.Operation == metav1.ManagedFieldsOperationApply || e.Manager == "kubectl-client-side-apply"
	}
	best := -1
	for i, e := range entries {
		engines := e.Manager == object.ManagerEngine || strings.HasPrefix(e.Manager, object.ManagerPrefix)
		switch {
		case e.Subresource != "" || e.FieldsV1 == nil || engines:
		case best < 0, applies(e) && !applies(entries[best]):
			best = i
		case applies(e) == applies(entries[best]) &&
			len(e.FieldsV1.GetRawBytes()) > len(entries[best].FieldsV1.GetRawBytes()):
			best = i
		}
	}
	return best
}
