package render

import (
	"cmp"
	"encoding/base64"
	"maps"
	"strings"
	"time"

	"github.com/google/uuid"
	"github.com/pkg/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/tenon-dev/tenon/internal/core/fieldset"
	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/core/xrd"
	"github.com/tenon-dev/tenon/internal/preview/kinds"
)

// now is the time at which everything in a render happens.
func now() time.Time { return time.Date(2000, time.January, 1, 0, 0, 0, 0, time.UTC) }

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
			object.Set(u.Object, base64.StdEncoding.EncodeToString([]byte(object.String(u.Object, "stringData", key))), "data", key)
		}
		delete(u.Object, "stringData")
	}
	return u.Object
}

// identified gives obj the metadata that a server would, unless it has them.
func (t *tree) identified(obj Object) Object {
	created := now().Format(time.RFC3339)
	if t.input.Probe == ProbeIdentity {
		created = otherEpoch
	}
	if uidOf(obj) == "" {
		object.Set(obj, t.derivedUID(obj), "metadata", "uid")
	}
	for name, value := range map[string]any{"creationTimestamp": created, "generation": int64(1)} {
		if object.Value(obj, "metadata", name) == nil {
			object.Set(obj, value, "metadata", name)
		}
	}
	return obj
}

// derivedUID returns the UID for an object that comes without one.
func (t *tree) derivedUID(obj Object) string {
	space := uuid.NameSpaceURL
	if t.input.Probe == ProbeIdentity {
		space = uuid.NameSpaceOID
	}
	return uuid.NewSHA1(space, []byte(object.RefTo(obj).ID())).String()
}

func uidOf(obj Object) string { return object.String(obj, "metadata", "uid") }

// controllerOf returns the owner reference of an object's controller, or nil.
func controllerOf(obj Object) map[string]any {
	for _, item := range object.Slice(obj, "metadata", "ownerReferences") {
		if owner, _ := item.(map[string]any); owner["controller"] == true {
			return owner
		}
	}
	return nil
}

// kindOf returns nil for a kind that no document defines, which takes anything.
func (r *Renderer) kindOf(obj Object) (*kinds.Kind, error) {
	kind, err := r.cluster.Kind(object.RefTo(obj).GVK())
	if unknown := (*kinds.UnknownKindError)(nil); errors.As(err, &unknown) && len(unknown.Versions) == 0 {
		return nil, nil
	}
	return kind, err
}

// nameLimits returns what the schema of a custom kind says of names.
func (r *Renderer) nameLimits(ref object.Ref) object.NameLimits {
	kind, _ := r.cluster.Kind(ref.GVK()) // admit reports a kind that cannot be read.
	if kind == nil {
		return object.NameLimits{}
	}
	return object.NameLimitsIn(kind.Schema)
}

// admit prunes and defaults obj, and says why the server would refuse it. It
// returns the unknown fields, which strict refuses too.
func (r *Renderer) admit(obj Object, strict bool) (unknown []string, err error) {
	kind, err := r.kindOf(obj)
	if kind == nil {
		return nil, err
	}
	status, hasStatus := obj["status"]
	delete(obj, "status") // A write to the object leaves it as it is.
	var problems []string
	if !r.options.SkipValidation {
		for _, e := range withoutGuesses(kind.Validate(obj), obj) {
			if object.IsSecret(obj) {
				e.BadValue, e.Detail = field.OmitValueType{}, "a Secret's data must be base64, and its other fields text"
			}
			if !kinds.IsUnknownField(e) {
				problems = append(problems, strings.TrimPrefix(e.Error(), "<nil>: "))
			}
		}
	}
	unknown = kind.Default(obj)
	if hasStatus {
		obj["status"] = status
	}
	if strict {
		for _, path := range unknown {
			problems = append(problems, path+": kind "+kind.GVK.Kind+" has no such field")
		}
	}
	if len(problems) > 0 {
		return unknown, errors.New(xrd.Summary(problems))
	}
	return unknown, nil
}

// lastApplied returns the part of obj that is owned by the managers that pass.
func lastApplied(obj Object, manager func(name string) bool) Object {
	out := Object{}
	for _, entry := range (&unstructured.Unstructured{Object: obj}).GetManagedFields() {
		var fields map[string]any
		if entry.Subresource == "" && entry.FieldsV1 != nil && manager(entry.Manager) && utiljson.Unmarshal(entry.FieldsV1.GetRawBytes(), &fields) == nil {
			maps.Copy(out, overlay(out, nil, fieldset.Fields(fields).Extract(obj)))
		}
	}
	return out
}

// overlay returns a copy of obj after an apply of intent by a manager whose
// last apply was last. It stands in for the server, without the keys of lists:
// those of one length merge by position, and any other is replaced.
func overlay(obj, last, intent Object) Object {
	out := make(Object, len(obj)+len(intent))
	for name, value := range obj {
		was, owned := last[name]
		if _, wanted := intent[name]; wanted {
			continue
		}
		if !owned {
			out[name] = runtime.DeepCopyJSONValue(value)
			continue
		}
		// Others may have fields in a map that the manager gives up.
		inner, _ := value.(map[string]any)
		innerWas, _ := was.(map[string]any)
		if rest := overlay(inner, innerWas, nil); len(rest) > 0 {
			out[name] = rest
		}
	}
	for name, value := range intent {
		out[name] = overlayValue(obj[name], last[name], value)
	}
	return out
}

func overlayValue(current, last, intent any) any {
	switch want := intent.(type) {
	case map[string]any:
		have, _ := current.(map[string]any)
		was, _ := last.(map[string]any)
		return overlay(have, was, want)
	case []any:
		have, _ := current.([]any)
		was, _ := last.([]any)
		out := make([]any, len(want))
		for i := range want {
			var haveItem, wasItem any
			if len(have) == len(want) {
				haveItem = have[i]
			}
			if len(was) == len(want) {
				wasItem = was[i]
			}
			out[i] = overlayValue(haveItem, wasItem, want[i])
		}
		return out
	}
	return intent
}
