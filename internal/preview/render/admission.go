package render

import (
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"
	"github.com/pkg/errors"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/managedfields"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/tenon-dev/tenon/internal/core/inventory"
	"github.com/tenon-dev/tenon/internal/core/memory"
	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/core/xrd"
	"github.com/tenon-dev/tenon/internal/preview/kinds"
)

// admission plays the API server and the providers for a tree's writes.
type admission struct{ *tree }

// Types knows a kind's lists only where a cluster has recorded who owns their items.
func (a admission) Types(gvk schema.GroupVersionKind) managedfields.TypeConverter {
	if a.options.Load == nil {
		return nil
	}
	return a.cluster.Types(gvk)
}

func (a admission) Prune(obj Object) []string {
	kind, _ := a.kindOf(obj) // Admit reports a kind that cannot be read.
	if kind == nil {
		return nil
	}
	return kind.Prune(obj)
}

func (a admission) Admit(obj Object, w memory.Write) (err error) {
	switch w {
	case memory.Applied:
		_, err = a.admit(obj, false)
	case memory.StatusApplied:
		err = a.checkStatus(obj)
	case memory.Updated: // The engine's own edits are valid.
	}
	if uidOf(obj) != "" {
		return err
	}
	if uid := uidOf(a.report(obj)); uid != "" {
		object.Set(obj, uid, "metadata", "uid")
	}
	if obj["apiVersion"] == "v1" && obj["kind"] == "Namespace" {
		object.Set(obj, "Active", "status", "phase")
	}
	a.identify(obj)
	return err
}

func (a admission) Reported(obj, applied Object) Object {
	if report, uid := a.report(obj), uidOf(obj); report != nil {
		// The engine would put back any field of its own.
		obj = object.Merge(object.Merge(obj, report, byPosition()), applied, byPosition())
		obj = object.WithMetadata(obj, map[string]string{"uid": uid})
	}
	conditions := object.ConditionsOf(obj)
	if !a.input.AssumeReady || conditions.Get(object.TypeReady).Type != "" || a.ownerOf(obj) == nil {
		return obj
	}
	ready := object.Conditions{}.With(memory.Epoch, object.Available()).Value()
	status := Object{object.FieldConditions: slices.Concat(object.Slice(obj, "status", object.FieldConditions), ready)}
	return object.Merge(obj, Object{"status": status}, object.MergeRules{})
}

// byPosition merges lists of one length item by item, and replaces any other.
func byPosition() object.MergeRules {
	return object.MergeRules{Lists: func(base, over []any) []any {
		if len(base) != len(over) {
			return over
		}
		merged := make([]any, len(over))
		for i := range over {
			merged[i] = object.Merge(Object{"": base[i]}, Object{"": over[i]}, byPosition())[""]
		}
		return merged
	}}
}

// report returns what the Input says that a resource's provider adds to it, or nil.
func (t *tree) report(obj Object) Object {
	if t.input.Report == nil || t.ownerOf(obj) == nil {
		return nil
	}
	return t.input.Report(t.pathOf(obj), obj)
}

// ownerOf returns the composite of the tree that controls an object, or nil.
func (t *tree) ownerOf(obj Object) *compositeNode {
	if object.IsSecret(obj) && object.Annotation(obj, object.AnnotationPublishedFor) != "" {
		return nil
	}
	return t.composites[types.UID(object.String(controllerOf(obj), "uid"))]
}

// pathOf returns the path of a composed resource, or "".
func (t *tree) pathOf(obj Object) string {
	if owner := t.ownerOf(obj); owner != nil {
		for name, id := range inventory.RecordedNames(object.AsComposite(t.current(owner.ref.GVK(), owner.ref.Key()))) {
			if id == object.RefTo(obj).ID() {
				return owner.prefix + name
			}
		}
	}
	return ""
}

// identify gives obj the UID and the creation time that a server would, unless it has them.
func (t *tree) identify(obj Object) {
	if t.input.Probe == ProbeIdentity {
		identify(obj, uuid.NameSpaceOID, otherEpoch)
	} else {
		identify(obj, uuid.NameSpaceURL, memory.Epoch.Format(time.RFC3339))
	}
}

// checkStatus says why the XRD's schema would refuse a composite's status.
func (r *Renderer) checkStatus(obj Object) error {
	kind, err := r.kindOf(obj)
	if kind == nil || r.options.SkipValidation {
		return err
	}
	shape := kind.Schema.Properties["status"]
	validator := validation.NewSchemaValidatorFromOpenAPI(shape.ToKubeOpenAPI())
	var problems []string
	errs := validation.ValidateCustomResource(field.NewPath("status"), obj["status"], validator)
	for _, e := range withoutGuesses(errs, obj) {
		problems = append(problems, e.Error())
	}
	if len(problems) == 0 {
		return nil
	}
	slices.Sort(problems)
	return errors.New(xrd.Summary(problems))
}

// kindOf returns nil for a kind that no document defines, which takes anything.
func (r *Renderer) kindOf(obj Object) (*kinds.Kind, error) {
	kind, err := r.cluster.Kind(object.RefTo(obj).GVK())
	if unknown := (*kinds.UnknownKindError)(nil); errors.As(err, &unknown) && len(unknown.Versions) == 0 {
		return nil, nil
	}
	return kind, err
}

// admit prunes and defaults obj, and says why the server would refuse it. It
// returns the unknown fields, which strict refuses too.
func (r *Renderer) admit(obj Object, strict bool) (unknown []string, err error) {
	kind, err := r.kindOf(obj)
	if kind == nil {
		return nil, errors.Wrap(err, memory.Refused)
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
		return unknown, errors.Wrap(errors.New(xrd.Summary(problems)), memory.Refused)
	}
	return unknown, nil
}
