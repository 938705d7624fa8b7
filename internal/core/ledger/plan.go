package ledger

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/crossplane/crossplane-runtime/v2/pkg/fieldpath"
	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/tenon-dev/tenon/internal/controller/usage"
	"github.com/tenon-dev/tenon/internal/core/deletion"
	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/pipeline/step"
	"github.com/tenon-dev/tenon/internal/runtime/cache"
)

// A Target is a desired resource, and what is to be done about it.
type Target[H any] struct {
	Name    string
	Desired *step.Resource
	// Ref has no name while the resource has neither rendered nor ever existed.
	Ref    object.Ref
	Intent map[string]any
	// Existing is nil if the object is to be created.
	Existing *Child[H]
	// Err says why the object is not as desired.
	Err error

	// The keeper sets these before it calls Locate.
	Composes bool
	Names    object.NameLimits
	Handle   H
}

// A Scope says whether a kind's objects are in namespaces.
type Scope int

// The scopes. A kind whose scope is unknown has the one that its template implies.
const (
	UnknownScope Scope = iota
	ClusterScoped
	Namespaced
)

// ScopeOf returns the scope of a known kind.
func ScopeOf(namespaced bool) Scope {
	if namespaced {
		return Namespaced
	}
	return ClusterScoped
}

// AnyFailed reports whether a target has an error.
func AnyFailed[H any](targets []*Target[H]) bool {
	return slices.ContainsFunc(targets, func(t *Target[H]) bool { return t.Err != nil })
}

// Targets returns the desired resources, each with the reference that it has on
// record. Locate those that have no error, and then Plan them all.
func (l *Ledger[H]) Targets(state *step.State) ([]*Target[H], error) {
	names := l.Program.Order()
	if names == nil {
		names = slices.Sorted(maps.Keys(state.Resources))
	}
	var targets []*Target[H]
	for _, name := range names {
		desired := state.Resources[name]
		if desired == nil {
			continue
		}
		t := &Target[H]{Name: name, Desired: desired, Existing: l.ByName[name], Err: desired.Err}
		want := object.RefTo(desired.Object)
		if err := checkPosition(t.Existing, want); err != nil {
			return nil, err
		}
		t.Ref = l.recordedRef(t, want)
		targets = append(targets, t)
	}
	return targets, nil
}

// Locate sets the reference of a target, given the one that its template has. If
// it fails, the reference stays what it was on record.
func (l *Ledger[H]) Locate(ctx context.Context, t *Target[H], want object.Ref, scope Scope) error {
	if t.Existing != nil && l.replaces(t.Existing.Ref, want) {
		t.Existing, t.Ref = nil, object.Ref{APIVersion: want.APIVersion, Kind: want.Kind}
	}
	if t.Existing != nil {
		t.Ref.APIVersion = want.APIVersion
		return nil
	}
	placed, err := l.place(ctx, t, want, scope)
	if err == nil {
		t.Ref = placed
	}
	return err
}

// replaces reports whether a template asks for a new object in place of the existing one. A
// Usage holds no data, and protects only from its own namespace, so it moves when asked to.
func (l *Ledger[H]) replaces(existing, want object.Ref) bool {
	return existing.GVK().GroupKind() != want.GVK().GroupKind() ||
		deletion.IsUsage(existing) && l.askedRef(existing, want).Namespace != existing.Namespace
}

// Plan gives each located target its object and its intent, or an error.
func (l *Ledger[H]) Plan(ctx context.Context, state *step.State, targets []*Target[H]) error {
	// A resource that has its object keeps it, whoever else asks for it.
	taken := map[string]string{}
	for _, t := range targets {
		if t.Existing != nil {
			taken[t.Ref.ID()] = t.Name
		}
	}
	for _, t := range targets {
		if t.Err == nil && t.Existing == nil {
			t.Err = l.acquire(ctx, t, taken)
		}
		if t.Err == nil && t.Existing == nil {
			_, t.Err = deletion.PolicyOf(t.Desired.Object)
		}
	}
	marks, err := l.marks(ctx, state, targets)
	if err != nil {
		return err
	}
	for _, t := range targets {
		if t.Err == nil {
			t.Intent, t.Err = l.intent(t, marks[t.Ref.ID()])
		}
	}
	l.noteKeptNames(ctx, state, targets)
	return l.holdPlaceholders(ctx, targets)
}

// intent returns what to apply for a target that has its object.
func (l *Ledger[H]) intent(t *Target[H], marks deletion.Marks) (map[string]any, error) {
	intent, err := l.Composite.Intent(t.Desired.Object, t.Ref, l.AnnotatedName(t.Name))
	if err != nil {
		return nil, err
	}
	usage.StripMarks(intent)
	marks.Apply(intent, l.Composite)
	if l.overridden(t) {
		object.TakeAnnotation(intent, object.AnnotationDeletionPolicy)
	}
	if l.Program.Legacy() {
		object.BlankClaimLabels(intent)
	}
	if t.Composes {
		object.Set(intent, strings.Join(lineage(l.Composite), " "), "metadata", "annotations", object.AnnotationLineage)
	}
	if t.Composes && l.Secrets.Seen {
		// It has no other way to know that its spec may be made from a Secret.
		object.Set(intent, "true", "metadata", "annotations", object.AnnotationMayHoldSecrets)
	}
	return intent, nil
}

// recordedRef returns the object that the resource is, or last was.
func (l *Ledger[H]) recordedRef(t *Target[H], want object.Ref) object.Ref {
	if t.Existing != nil {
		return t.Existing.Ref
	}
	ref := object.Ref{APIVersion: want.APIVersion, Kind: want.Kind}
	if rest, sameKind := strings.CutPrefix(l.recorded[t.Name], want.GVK().GroupKind().String()+"/"); sameKind {
		ref.Namespace, ref.Name, _ = strings.Cut(rest, "/")
	}
	return ref
}

// place decides the namespace and name of a resource that does not exist.
func (l *Ledger[H]) place(ctx context.Context, t *Target[H], want object.Ref, scope Scope) (object.Ref, error) {
	switch ours := l.Composite.GetNamespace(); {
	case ours != "" && scope == ClusterScoped:
		return want, errors.Errorf("a namespaced composite cannot compose the cluster-scoped kind %s: remove the resource, or use an XRD of scope Cluster", want.Kind)
	case ours != "":
		want.Namespace = ours
	case scope == UnknownScope:
	case scope == ClusterScoped:
		want.Namespace = ""
	case want.Namespace == "":
		return want, errors.Errorf("kind %s is namespaced: set metadata.namespace in the template, or patch it", want.Kind)
	}

	if want.Name == "" {
		// A recorded name wins over a derived one: after a restore the
		// composite's UID is new, and the object may be yet to come.
		if t.Ref.Name != "" {
			if usable, err := l.World.Usable(ctx, t.Ref); err != nil {
				return want, err
			} else if !usable {
				t.Ref.Name = ""
			}
		}
		want.Name = cmp.Or(t.Ref.Name, l.DerivedName(t.Name, t.Desired.Object, t.Names))
	}
	if !cache.ValidKey(want.Key()) {
		return want, errors.Errorf("metadata.name %q or metadata.namespace %q is not valid: use lower-case letters, digits and hyphens", want.Name, want.Namespace)
	}
	return want, nil
}

// DerivedName returns the name of a resource whose template gives it none.
func (l *Ledger[H]) DerivedName(name string, rendered step.Object, limits object.NameLimits) string {
	derived := object.ComposedName(l.Composite.NamePrefix(rendered), l.Composite.GetUID(), name)
	return object.FitName(derived, rendered, limits)
}

// acquire checks that a new resource's object is free, or the composite's to take.
func (l *Ledger[H]) acquire(ctx context.Context, t *Target[H], taken map[string]string) error {
	id := t.Ref.ID()
	if other, ok := taken[id]; ok {
		ref := t.Ref
		t.Ref.Name, t.Ref.Namespace = "", ""
		return errors.Errorf("resource %q is already %s: give one of them another metadata.name", other, ref)
	}
	taken[id] = t.Name

	if t.Existing = l.Children[id]; t.Existing != nil {
		return nil // The resource was renamed, and its object stays.
	}
	c, controller, err := l.World.Occupant(ctx, t)
	switch {
	case c == nil:
		return err
	case controller == l.Composite.GetUID():
	case controller != "":
		return errors.New("it already exists, and another object controls it: give the resource another name")
	default:
		if err := l.mayAdopt(t); err != nil {
			return err
		}
	}
	t.Existing = c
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
