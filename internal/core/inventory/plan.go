package inventory

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/crossplane/crossplane-runtime/v2/pkg/fieldpath"
	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	protection "github.com/tenon-dev/tenon/apis/protection/v1beta1"
	"github.com/tenon-dev/tenon/internal/core/cluster"
	"github.com/tenon-dev/tenon/internal/core/deletion"
	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/core/text"
	"github.com/tenon-dev/tenon/internal/pipeline/step"
)

// A Desired resource is one that the Composition renders, with what is to be done about it.
type Desired struct {
	Name     string
	Rendered *step.Resource
	// Ref has no name while the resource has neither rendered nor ever existed.
	Ref    object.Ref
	Intent map[string]any
	// Existing is nil if the object is to be created.
	Existing *Observed
	// Err says why the object is not as desired.
	Err error

	// Locate sets these.
	Store    cluster.Store
	Composes bool
}

// Unchanged reports whether the target is what was last applied, whatever others have done to its object since.
func (t *Desired) Unchanged() bool {
	if t.Existing == nil {
		return false
	}
	digest, err := DigestOf(t.Intent)
	return err == nil && digest == t.Existing.Stored.Applied
}

// DigestOf returns the digest that an object records of an intent that was applied to it.
func DigestOf(intent map[string]any) (string, error) {
	data, err := object.AppendJSON(make([]byte, 0, 1024), intent)
	if err != nil {
		return "", errors.Wrap(err, "cannot encode the rendered object")
	}
	return text.Digest(data, 12), nil
}

// AnyFailed reports whether a target has an error.
func AnyFailed(targets []*Desired) bool {
	return slices.ContainsFunc(targets, func(t *Desired) bool { return t.Err != nil })
}

// Desired returns the desired resources, each with the reference that it has on
// record. Locate those that have no error, and then Plan them all.
func (inv *Inventory) Desired(state *step.State) ([]*Desired, error) {
	if err := inv.checkPositions(); err != nil {
		return nil, err
	}
	names := inv.Program.Order()
	if names == nil {
		names = slices.Sorted(maps.Keys(state.Resources))
	}
	var targets []*Desired
	for _, name := range names {
		desired := state.Resources[name]
		if desired == nil {
			continue
		}
		t := &Desired{Name: name, Rendered: desired, Existing: inv.ByName[name], Err: desired.Err}
		want := object.RefTo(desired.Object)
		if err := checkPosition(t.Existing, want); err != nil {
			return nil, err
		}
		t.Ref = inv.recordedRef(t, want)
		targets = append(targets, t)
	}
	return targets, nil
}

// Locate sets the reference of a resource, given the one that its template has and the
// store of that kind. If it fails, the reference stays what it was on record.
func (inv *Inventory) Locate(t *Desired, want object.Ref, store cluster.Store) error {
	t.Store, t.Composes = store, store.Kind().Composes
	if t.Existing != nil && inv.replaces(t.Existing.Ref, want) {
		t.Existing, t.Ref = nil, object.Ref{APIVersion: want.APIVersion, Kind: want.Kind}
	}
	if t.Existing != nil {
		t.Ref.APIVersion = want.APIVersion
		return nil
	}
	placed, err := inv.place(t, want, store.Kind())
	if err == nil {
		t.Ref = placed
	}
	return err
}

// replaces reports whether a template asks for a new object in place of the existing one. A
// Usage holds no data, and protects only from its own namespace, so it moves when asked to.
func (inv *Inventory) replaces(existing, want object.Ref) bool {
	return existing.GVK().GroupKind() != want.GVK().GroupKind() ||
		deletion.IsUsage(existing) && inv.askedRef(existing, want).Namespace != existing.Namespace
}

// Plan gives each located target its object and its intent, or an error.
func (inv *Inventory) Plan(ctx context.Context, state *step.State, targets []*Desired) error {
	// A resource that has its object keeps it, whoever else asks for it.
	taken := map[string]string{}
	for _, t := range targets {
		if t.Existing != nil {
			taken[t.Ref.ID()] = t.Name
		}
	}
	for _, t := range targets {
		if t.Err == nil && t.Existing == nil {
			t.Err = inv.acquire(t, taken)
		}
		if t.Err == nil && t.Existing == nil {
			_, t.Err = deletion.PolicyOf(t.Rendered.Object)
		}
	}
	inv.keepProtection(targets)
	var err error
	if inv.marks, err = inv.planMarks(state, targets); err != nil {
		return err
	}
	for _, t := range targets {
		if t.Err == nil {
			inv.keepUnseenPassword(state, t)
			t.Intent, t.Err = inv.intent(t, inv.marks[t.Ref.ID()])
		}
	}
	inv.noteKeptNames(ctx, state, targets)
	return inv.holdPlaceholders(targets)
}

// intent returns what to apply for a target that has its object.
func (inv *Inventory) intent(t *Desired, marks deletion.Marks) (map[string]any, error) {
	intent, err := inv.Composite.Intent(t.Rendered.Object, t.Ref, inv.annotatedName(t.Name))
	if err != nil {
		return nil, err
	}
	// Only the Usage controller marks an object as in use.
	delete(object.Map(intent, "metadata", "labels"), protection.LabelInUse)
	object.TakeAnnotation(intent, protection.AnnotationUsedBy)
	marks.Apply(intent, inv.Composite)
	inv.keepIdentity(t, intent)
	if inv.overridden(t) {
		object.TakeAnnotation(intent, object.AnnotationDeletionPolicy)
	}
	if inv.Program.Legacy() {
		object.BlankClaimLabels(intent)
	}
	if t.Composes {
		object.Set(intent, strings.Join(lineage(inv.Composite), " "), "metadata", "annotations", object.AnnotationLineage)
	}
	if request := object.Annotation(inv.Composite.Object, object.AnnotationRotate); t.Composes && request != "" {
		object.Set(intent, request, "metadata", "annotations", object.AnnotationRotate)
	}
	if t.Composes && inv.Secrets.Seen {
		// It has no other way to know that its spec may be made from a Secret.
		object.Set(intent, "true", "metadata", "annotations", object.AnnotationMayHoldSecrets)
	}
	return intent, nil
}

// recordedRef returns the object that the resource is, or last was.
func (inv *Inventory) recordedRef(t *Desired, want object.Ref) object.Ref {
	if t.Existing != nil {
		return t.Existing.Ref
	}
	ref := object.Ref{APIVersion: want.APIVersion, Kind: want.Kind}
	if rest, sameKind := strings.CutPrefix(inv.recorded[t.Name], want.GVK().GroupKind().String()+"/"); sameKind {
		ref.Namespace, ref.Name, _ = strings.Cut(rest, "/")
	}
	return ref
}

// place decides the namespace and name of a resource that does not exist.
func (inv *Inventory) place(t *Desired, want object.Ref, kind cluster.Kind) (object.Ref, error) {
	switch ours := inv.Composite.GetNamespace(); {
	case ours != "" && !kind.Namespaced && !kind.Undefined:
		return want, errors.Errorf("a namespaced composite cannot compose the cluster-scoped kind %s: "+
			"remove the resource, or use an XRD of scope Cluster", want.Kind)
	case ours != "":
		want.Namespace = ours
	case kind.Undefined: // It has the scope that its template implies.
	case !kind.Namespaced:
		want.Namespace = ""
	case want.Namespace == "" && !inv.UnknownScope:
		return want, errors.Errorf("kind %s is namespaced: set metadata.namespace in the template, or patch it", want.Kind)
	}

	if want.Name == "" {
		// A recorded name wins over a derived one: after a restore the
		// composite's UID is new, and the object may be yet to come.
		if id := t.Ref.ID(); inv.Unowned[id] != nil || inv.RefusedName(id) {
			t.Ref.Name = ""
		}
		want.Name = cmp.Or(t.Ref.Name, DerivedName(inv.Composite, t.Name, t.Rendered.Object, kind.Names))
	}
	if !cluster.ValidKey(want.Key()) {
		return want, errors.Errorf("metadata.name %q or metadata.namespace %q is not valid: "+
			"use lower-case letters, digits and hyphens", want.Name, want.Namespace)
	}
	return want, nil
}

// DerivedName returns the name of a resource whose template gives it none.
func DerivedName(xr object.Composite, name string, rendered step.Object, limits object.NameLimits) string {
	derived := object.ComposedName(xr.NamePrefix(rendered), xr.GetUID(), name)
	return object.FitName(derived, rendered, limits)
}

// acquire checks that a new resource's object is free, or the composite's to take.
func (inv *Inventory) acquire(t *Desired, taken map[string]string) error {
	id := t.Ref.ID()
	if other, ok := taken[id]; ok {
		ref := t.Ref
		t.Ref.Name, t.Ref.Namespace = "", ""
		return errors.Errorf("resource %q is already %s: give one of them another metadata.name", other, ref)
	}
	taken[id] = t.Name

	if t.Existing = inv.ByID[id]; t.Existing != nil {
		return nil // The resource was renamed, and its object stays.
	}
	stored := cmp.Or(t.Store.Get(t.Ref.Key()), inv.Unowned[id])
	switch {
	case stored == nil:
		return nil
	case stored.Controller == inv.Composite.GetUID():
	case stored.Controller != "":
		return errors.New("it already exists, and another object controls it: give the resource another name")
	default:
		if err := inv.mayAdopt(t); err != nil {
			return err
		}
	}
	t.Existing = Observe(t.Name, t.Ref, t.Store, stored)
	return nil
}

// Without returns an intent less the fields at some paths.
func Without(intent map[string]any, paths []string) map[string]any {
	if len(paths) == 0 {
		return intent
	}
	out := runtime.DeepCopyJSON(intent)
	for _, path := range paths {
		_ = fieldpath.Pave(out).DeleteField(path) // What is not there need not go.
	}
	return out
}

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
