package render

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/pkg/errors"

	"github.com/tenon-dev/tenon/internal/compose/step"
	"github.com/tenon-dev/tenon/internal/controller/usage"
	"github.com/tenon-dev/tenon/internal/lifecycle"
	"github.com/tenon-dev/tenon/internal/live"
	"github.com/tenon-dev/tenon/internal/resource"
)

// A target is a desired resource, and what is to be done about it.
type target struct {
	name    string
	desired *step.Resource
	ref     resource.Ref
	intent  Object
	// existing is nil while the object has not been created.
	existing *child
	// applied is nil if the target failed before it got that far.
	applied *application
	err     error
}

// plan gives each desired resource its object and its intent.
func (p *pass) plan(ctx context.Context, state *step.State) ([]*target, error) {
	names := p.program.Order()
	if names == nil {
		names = slices.Sorted(maps.Keys(state.Resources))
	}
	var targets []*target
	// A resource that has its object keeps it, whoever else asks for it.
	taken := map[string]string{}
	for _, name := range names {
		t := &target{name: name, desired: state.Resources[name], existing: p.byName[name]}
		if t.desired == nil {
			continue
		}
		want := resource.RefTo(t.desired.Object)
		if c := t.existing; c != nil && c.byPosition && c.ref.GVK().GroupKind() != want.GVK().GroupKind() {
			return nil, errors.Errorf("%s was made by an unnamed template, and the one now at its position is a %s: put the templates back in their order, and name every one before moving any", c.ref, want.Kind)
		}
		if t.err = p.locate(ctx, t, want); t.existing != nil {
			taken[t.ref.ID()] = name
		}
		targets = append(targets, t)
	}
	for _, t := range targets {
		if t.err == nil && t.existing == nil {
			t.err = p.acquire(ctx, t, taken)
		}
		if t.err == nil && t.existing == nil {
			_, t.err = lifecycle.PolicyOf(t.desired.Object)
		}
	}
	members := p.members(state, targets)
	members.Order = members.Next()
	marks := members.Marks(p.xr, p.program.OrdersDeletion(), len(state.Withheld) > 0)
	for _, t := range targets {
		if t.err == nil {
			t.intent, t.err = p.intent(t, marks[t.ref.ID()])
		}
	}
	return targets, nil
}

func (p *pass) intent(t *target, marks lifecycle.Marks) (Object, error) {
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
	if p.Composes(t.ref.GVK().GroupKind()) {
		resource.Set(intent, strings.Join(p.lineage(), " "), "metadata", "annotations", resource.AnnotationLineage)
	}
	p.secrets.note(intent)
	return intent, nil
}

// locate sets the target's reference. If it fails, that stays as it is on record.
func (p *pass) locate(ctx context.Context, t *target, want resource.Ref) error {
	gk := want.GVK().GroupKind()
	t.ref = resource.Ref{APIVersion: want.APIVersion, Kind: want.Kind}
	if t.existing != nil && (t.desired.Err != nil || t.existing.ref.GVK().GroupKind() == gk) {
		if t.ref = t.existing.ref; t.desired.Err == nil {
			t.ref.APIVersion = want.APIVersion
		}
		return t.desired.Err
	}
	t.existing = nil
	if rest, sameKind := strings.CutPrefix(p.recorded[t.name], gk.String()+"/"); sameKind {
		t.ref.Namespace, t.ref.Name, _ = strings.Cut(rest, "/")
	}
	if t.desired.Err != nil {
		return t.desired.Err
	}
	want, err := p.place(ctx, t, want)
	if err == nil {
		t.ref = want
	}
	return err
}

// place decides the namespace and name of a resource that does not exist. A kind
// that no document defines is taken to have the scope that its template implies.
func (p *pass) place(ctx context.Context, t *target, want resource.Ref) (resource.Ref, error) {
	namespaced, known := p.cluster.Namespaced(want.GVK().GroupKind())
	switch ours := p.xr.GetNamespace(); {
	case ours != "" && known && !namespaced:
		return want, errors.Errorf("a namespaced composite cannot compose the cluster-scoped kind %s: remove the resource, or use an XRD of scope Cluster", want.Kind)
	case ours != "":
		want.Namespace = ours
	case !known:
	case !namespaced:
		want.Namespace = ""
	case want.Namespace == "":
		return want, errors.Errorf("kind %s is namespaced: set metadata.namespace in the template, or patch it", want.Kind)
	}
	if want.Name == "" {
		// A recorded name wins over a derived one, unless it is someone else's.
		recorded := t.ref.Name
		if stranger, err := p.get(ctx, t.ref); err != nil {
			return want, err
		} else if stranger != nil {
			recorded = ""
		}
		want.Name = cmp.Or(recorded, p.derivedName(t.name, t.desired.Object))
	}
	if !live.ValidKey(want.Key()) {
		return want, errors.Errorf("metadata.name %q or metadata.namespace %q is not valid: use lower-case letters, digits and hyphens", want.Name, want.Namespace)
	}
	return want, nil
}

func (p *pass) derivedName(name string, rendered Object) string {
	return resource.ComposedName(p.xr.NamePrefix(rendered), p.xr.GetUID(), name)
}

// acquire checks that a new resource's object is free, or the composite's to take.
func (p *pass) acquire(ctx context.Context, t *target, taken map[string]string) error {
	id := t.ref.ID()
	if other, ok := taken[id]; ok {
		ref := t.ref
		t.ref.Name, t.ref.Namespace = "", ""
		return errors.Errorf("resource %q is already %s: give one of them another metadata.name", other, ref)
	}
	taken[id] = t.name

	if t.existing = p.children[id]; t.existing != nil {
		return nil // The resource was renamed, and its object stays.
	}
	obj, err := p.get(ctx, t.ref)
	switch {
	case obj == nil:
		return err
	case p.controls(obj):
	case controllerOf(obj) != nil:
		return errors.New("it already exists, and another object controls it: give the resource another name")
	case resource.Annotation(t.desired.Object, resource.AnnotationAdopt) != "true":
		return errors.Errorf(`it already exists, and is not this composite's: give the resource another name, or annotate the template with %s: "true"`, resource.AnnotationAdopt)
	case resource.Mentions(p.visibleComposite(), resource.AnnotationAdopt):
		return errors.Errorf("it already exists, and is not this composite's. Only a Composition can ask for adoption: remove %s from the claim or composite", resource.AnnotationAdopt)
	}
	t.existing = &child{name: t.name, ref: t.ref, object: obj}
	return nil
}
