package composite

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/pkg/errors"

	"github.com/tenon-dev/tenon/internal/compose/step"
	"github.com/tenon-dev/tenon/internal/controller/usage"
	"github.com/tenon-dev/tenon/internal/engine"
	"github.com/tenon-dev/tenon/internal/lifecycle"
	"github.com/tenon-dev/tenon/internal/live"
	"github.com/tenon-dev/tenon/internal/resource"
)

// A target is a desired resource, and what is to be done about it.
type target struct {
	name    string
	desired *step.Resource
	// ref has no name while the resource has neither rendered nor ever existed.
	ref    resource.Ref
	store  *live.Store
	intent map[string]any
	// existing is nil if the object is to be created.
	existing *child
	// err says why the object is not as desired.
	err error
}

func anyFailed(targets []*target) bool {
	return slices.ContainsFunc(targets, func(t *target) bool { return t.err != nil })
}

// plan gives each desired resource its object. It makes no request.
func (p *pass) plan(state *step.State) ([]*target, error) {
	names := p.program.Order()
	if names == nil {
		names = slices.Sorted(maps.Keys(state.Resources))
	}
	var targets []*target
	for _, name := range names {
		desired := state.Resources[name]
		if desired == nil {
			continue
		}
		targets = append(targets, &target{name: name, desired: desired, existing: p.inventory.byName[name]})
	}
	if err := checkPositions(targets); err != nil {
		return nil, err
	}
	var interrupt error
	for _, t := range targets {
		t.err = p.locate(t, state)
		if isPending(t.err) || errors.Is(t.err, errLookAgain) && interrupt == nil {
			interrupt = t.err
		}
	}
	if interrupt != nil {
		return nil, interrupt
	}

	// A resource that has its object keeps it, whoever else asks for it.
	taken := map[string]string{}
	for _, t := range targets {
		if t.existing != nil {
			taken[t.ref.ID()] = t.name
		}
	}
	for _, t := range targets {
		if t.err == nil && t.existing == nil {
			t.err = p.acquire(t, taken)
		}
		if t.err == nil && t.existing == nil {
			_, t.err = lifecycle.PolicyOf(t.desired.Object)
		}
	}
	marks, err := p.marks(state, targets)
	if err != nil {
		return nil, err
	}
	for _, t := range targets {
		if t.err == nil {
			t.intent, t.err = p.intent(t, marks[t.ref.ID()])
		}
	}
	return targets, nil
}

// intent returns what to apply for a target that has its object.
func (p *pass) intent(t *target, marks lifecycle.Marks) (map[string]any, error) {
	intent, err := p.xr.Intent(t.desired.Object, t.ref, p.annotatedName(t.name))
	if err != nil {
		return nil, err
	}
	usage.StripMarks(intent)
	marks.Apply(intent, p.xr)
	if p.overridden(t) {
		resource.TakeAnnotation(intent, resource.AnnotationDeletionPolicy)
	}
	if p.program.Legacy() {
		resource.BlankClaimLabels(intent)
	}
	if t.store.Kind().Composes {
		resource.Set(intent, strings.Join(p.lineage(), " "), "metadata", "annotations", resource.AnnotationLineage)
	}
	p.secrets.note(intent)
	return intent, nil
}

// locate sets the target's reference and store. If it fails, the reference
// stays what it was on record.
func (p *pass) locate(t *target, state *step.State) error {
	want := resource.RefTo(t.desired.Object)
	t.ref = p.recordedRef(t, want)
	if t.desired.Err != nil {
		return t.desired.Err
	}
	store, err := p.reads.Store(engine.Composed(want.GVK()))
	if err != nil {
		return err
	}
	if p.search(store, state) {
		return errLookAgain
	}
	t.store = store

	if t.existing != nil && t.existing.ref.GVK().GroupKind() != want.GVK().GroupKind() {
		t.existing, t.ref = nil, resource.Ref{APIVersion: want.APIVersion, Kind: want.Kind}
	}
	if t.existing != nil {
		t.ref.APIVersion = want.APIVersion
	} else {
		if want, err = p.place(t, want); err != nil {
			return err
		}
		t.ref = want
	}
	_, _, err = p.reads.Get(engine.Composed(t.ref.GVK()), t.ref.Key())
	return err
}

// recordedRef returns the object that the resource is, or last was.
func (p *pass) recordedRef(t *target, want resource.Ref) resource.Ref {
	if t.existing != nil {
		return t.existing.ref
	}
	ref := resource.Ref{APIVersion: want.APIVersion, Kind: want.Kind}
	if rest, sameKind := strings.CutPrefix(p.inventory.recorded[t.name], want.GVK().GroupKind().String()+"/"); sameKind {
		ref.Namespace, ref.Name, _ = strings.Cut(rest, "/")
	}
	return ref
}

// place decides the namespace and name of a resource that does not exist.
func (p *pass) place(t *target, want resource.Ref) (resource.Ref, error) {
	namespaced := t.store.Kind().Namespaced
	switch ours := p.xr.GetNamespace(); {
	case ours != "" && !namespaced:
		return want, errors.Errorf("a namespaced composite cannot compose the cluster-scoped kind %s: remove the resource, or use an XRD of scope Cluster", want.Kind)
	case ours != "":
		want.Namespace = ours
	case !namespaced:
		want.Namespace = ""
	case want.Namespace == "":
		return want, errors.Errorf("kind %s is namespaced: set metadata.namespace in the template, or patch it", want.Kind)
	}

	if want.Name == "" {
		// A recorded name wins over a derived one: after a restore the
		// composite's UID is new, and the object may be yet to come.
		derived := resource.ComposedName(p.xr.NamePrefix(t.desired.Object), p.xr.GetUID(), t.name)
		if t.ref.Name != "" && !p.usable(t.ref) {
			t.ref.Name = ""
		}
		want.Name = cmp.Or(t.ref.Name, derived)
	}
	if !live.ValidKey(want.Key()) {
		return want, errors.Errorf("metadata.name %q or metadata.namespace %q is not valid: use lower-case letters, digits and hyphens", want.Name, want.Namespace)
	}
	return want, nil
}

// usable reports whether a recorded name is worth trying again: it is not
// someone else's, and the server has not refused the object.
func (p *pass) usable(ref resource.Ref) bool {
	return p.inventory.strangers[ref.ID()] == nil && !p.memory.refusedName(ref.ID())
}

// acquire checks that a new resource's object is free, or the composite's to take.
func (p *pass) acquire(t *target, taken map[string]string) error {
	id := t.ref.ID()
	if other, ok := taken[id]; ok {
		ref := t.ref
		t.ref.Name, t.ref.Namespace = "", ""
		return errors.Errorf("resource %q is already %s: give one of them another metadata.name", other, ref)
	}
	taken[id] = t.name

	if t.existing = p.inventory.children[id]; t.existing != nil {
		return nil // The resource was renamed, and its object stays.
	}
	stored := cmp.Or(t.store.Get(t.ref.Key()), p.inventory.strangers[id])
	if stored == nil {
		return nil
	}
	switch {
	case stored.Controller == p.xr.GetUID():
	case stored.Controller != "":
		return errors.New("it already exists, and another object controls it: give the resource another name")
	default:
		if err := p.mayAdopt(t); err != nil {
			return err
		}
	}
	t.existing = &child{name: t.name, ref: t.ref, store: t.store, stored: stored, object: stored.Decode().Object}
	return nil
}
