package plan

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/tenon-dev/tenon/internal/core/fieldset"
	"github.com/tenon-dev/tenon/internal/core/object"
)

// author returns the field manager that the files are taken to come from, and
// the fields that it alone has set. It is the one that has set the most, of those
// that apply or else of all. The engine is never the author.
func author(live Object) (manager string, last Object) {
	all := document(live).Object.GetManagedFields()
	entries := slices.DeleteFunc(slices.Clone(all), func(e metav1.ManagedFieldsEntry) bool {
		return e.Subresource != "" || e.FieldsV1 == nil || e.Manager == object.ManagerEngine || strings.HasPrefix(e.Manager, object.ManagerPrefix)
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
	last = ownedBy(entry, live)
	// A field stays for as long as anyone else owns it.
	for _, other := range all {
		if other.FieldsV1 != nil && other.FieldsV1 != entry.FieldsV1 {
			last = subtract(last, ownedBy(other, live))
		}
	}
	return entry.Manager, object.WithoutAnnotations(last, corev1.LastAppliedConfigAnnotation)
}

func ownedBy(entry metav1.ManagedFieldsEntry, live Object) Object {
	var fields map[string]any
	_ = utiljson.Unmarshal(entry.FieldsV1.GetRawBytes(), &fields) // The server wrote it.
	return fieldset.Fields(fields).Extract(live)
}

func subtract(ours, theirs Object) Object {
	out := maps.Clone(ours)
	for name, value := range theirs {
		inner, isMap := value.(Object)
		if own := object.Map(ours, name); isMap && own != nil {
			out[name] = subtract(own, inner)
		} else {
			delete(out, name)
		}
	}
	return out
}

// merge returns an object after its author, who last set last, has applied
// intent. Lists are replaced. The result shares values with the arguments.
func merge(live, last, intent Object) Object {
	out := Object{}
	maps.Copy(out, live)
	for name := range last {
		if _, kept := intent[name]; kept {
			continue
		}
		// Others may have fields in a map that the author gives up.
		if rest := merge(object.Map(live, name), object.Map(last, name), nil); len(rest) > 0 {
			out[name] = rest
		} else {
			delete(out, name)
		}
	}
	for name, value := range intent {
		switch value := value.(type) {
		case nil:
			delete(out, name)
		case Object:
			out[name] = merge(object.Map(live, name), object.Map(last, name), value)
		default:
			out[name] = value
		}
	}
	return out
}
