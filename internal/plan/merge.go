package plan

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/tenon-dev/tenon/internal/resource"
	"github.com/tenon-dev/tenon/internal/ssa"
)

// author returns the field manager that the files are taken to come from, and
// the fields that it has set: of those that apply, or else of all, the one that has
// set the most. The engine is never the author.
func author(live object) (manager string, last object) {
	entries := slices.DeleteFunc(document(live).Object.GetManagedFields(), func(e metav1.ManagedFieldsEntry) bool {
		return e.Subresource != "" || e.FieldsV1 == nil || e.Manager == resource.ManagerEngine || strings.HasPrefix(e.Manager, resource.ManagerPrefix)
	})
	if len(entries) == 0 {
		return "kubectl", nil
	}
	applies := func(e metav1.ManagedFieldsEntry) bool {
		return e.Operation == metav1.ManagedFieldsOperationApply || e.Manager == "kubectl-client-side-apply"
	}
	if slices.ContainsFunc(entries, applies) {
		entries = slices.DeleteFunc(entries, func(e metav1.ManagedFieldsEntry) bool { return !applies(e) })
	}
	entry := slices.MaxFunc(entries, func(a, b metav1.ManagedFieldsEntry) int {
		return len(a.FieldsV1.GetRawBytes()) - len(b.FieldsV1.GetRawBytes())
	})
	var fields map[string]any
	_ = utiljson.Unmarshal(entry.FieldsV1.GetRawBytes(), &fields) // The server wrote it.
	return entry.Manager, resource.WithoutAnnotations(ssa.Fields(fields).Extract(live), corev1.LastAppliedConfigAnnotation)
}

// merge returns an object after its author, who last set last, has applied
// intent. Lists are replaced. The result shares values with the arguments.
func merge(live, last, intent object) object {
	out := object{}
	maps.Copy(out, live)
	for name := range last {
		if _, kept := intent[name]; kept {
			continue
		}
		// Others may have fields in a map that the author gives up.
		if rest := merge(resource.Map(live, name), resource.Map(last, name), nil); len(rest) > 0 {
			out[name] = rest
		} else {
			delete(out, name)
		}
	}
	for name, value := range intent {
		switch value := value.(type) {
		case nil:
			delete(out, name)
		case object:
			out[name] = merge(resource.Map(live, name), resource.Map(last, name), value)
		default:
			out[name] = value
		}
	}
	return out
}
