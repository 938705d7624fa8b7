package usage

import (
	"cmp"
	"slices"

	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"

	protection "github.com/tenon-dev/tenon/apis/protection/v1beta1"
	"github.com/tenon-dev/tenon/internal/core/cluster"
	"github.com/tenon-dev/tenon/internal/core/deletion"
	"github.com/tenon-dev/tenon/internal/core/object"
)

// resolve returns the object that spec.of names. A selector's choice is written to the draft.
func (p *pass) resolve() (object.Ref, error) {
	of, by := sideOf(p.draft.Object, deletion.UsageOf), sideOf(p.draft.Object, deletion.UsageBy)
	if err := p.admit(&of); err != nil {
		return of.ref, err
	}
	if of.ref.Name != "" {
		return of.ref, nil
	}
	err := p.choose(&of, by.ref)
	return of.ref, err
}

// admit checks that a side is within the Usage's reach, and moves it to a
// version that is served.
func (p *pass) admit(s *side) error {
	switch {
	case s.ref.APIVersion == "" || s.ref.Kind == "":
		return rejected("spec.%s needs an apiVersion and a kind", s.field)
	case !cluster.ValidKey(s.ref.Key()):
		return rejected("spec.%s: a name or namespace cannot hold / or %%, or be . or ..", s.field)
	}
	store, served, err := p.open(s.ref)
	if isNotServed(err) {
		return rejected("spec.%s: %v", s.field, err)
	}
	if err != nil {
		return err
	}
	s.ref = served

	namespaced, home := store.Kind().Namespaced, p.self.Namespace
	switch {
	case namespaced && s.sibling:
		// Whether the object is within reach depends on its controller.
	case namespaced && home == "":
		return rejected("spec.%s: kind %s is namespaced: use a Usage of protection.crossplane.io in its namespace",
			s.field, s.ref.Kind)
	case !namespaced && home != "" && (s.field == deletion.UsageOf || s.ref.Name == ""):
		return rejected("spec.%s: kind %s is cluster-scoped, and so outside this Usage's namespace: use a ClusterUsage",
			s.field, s.ref.Kind)
	case s.ref.Namespace != home && !s.sibling:
		return p.admitNamespace(s.ref.Namespace)
	}
	return nil
}

// admitNamespace checks that another namespace has agreed to the Usage. Without
// that, a tenant could keep anyone's objects from being deleted.
func (p *pass) admitNamespace(name string) error {
	namespace, err := p.namespace(name)
	if err != nil {
		return err
	}
	if namespace != nil && protection.AllowsUsagesFrom(namespace.Decode().GetAnnotations(), p.self.Namespace) {
		return nil
	}
	return rejected("spec.of is in namespace %s, which must list %s in its annotation %s",
		name, p.self.Namespace, protection.AnnotationAllowFrom)
}

// choose resolves a selector to the first match by name. The object on the
// other side is no match, since nothing waits for its own deletion.
func (p *pass) choose(s *side, other object.Ref) error {
	selector, err := labels.ValidatedSelectorFromSet(s.labels)
	if err != nil {
		return rejected("spec.%s.resourceSelector.matchLabels is not valid: %v", s.field, err)
	}
	if s.sameController && p.draft.Stored.Controller == "" {
		return rejected("spec.%s.resourceSelector has matchControllerRef, but the Usage has no controlling owner", s.field)
	}
	names, err := p.matches(s, selector, other)
	if err != nil {
		return errors.Wrapf(err, "cannot resolve spec.%s.resourceSelector", s.field)
	}

	if held, _ := p.holders.held(p.self); s.field == deletion.UsageOf && slices.Contains(names, held.Name) &&
		s.named(held.Name).ID() == held.ID() {
		s.ref.Name = held.Name // The choice stands when a replace has dropped it.
	}
	if len(names) == 0 {
		result := "so nothing is protected"
		if s.field == deletion.UsageBy {
			result = "and the protection holds until this Usage is deleted"
		}
		return waiting("spec.%s.resourceSelector matches no %s yet, %s", s.field, s.ref.Kind, result)
	}
	s.ref.Name = cmp.Or(s.ref.Name, slices.Min(names))
	p.draft.Set(s.ref.Name, "spec", s.field, "resourceRef", "name")
	if s.ref.Namespace != p.self.Namespace {
		p.draft.Set(s.ref.Namespace, "spec", s.field, "resourceRef", "namespace")
	}
	return nil
}

// matches returns the names of the objects that a selector may choose. While there are none, any change of
// their kind wakes the Usage.
func (p *pass) matches(s *side, selector labels.Selector, other object.Ref) ([]string, error) {
	controller := p.draft.Stored.Controller
	eligible := func(candidates []*cluster.Object) (names []string) {
		for _, o := range candidates {
			if !o.Deleting && o.Key.Namespace == s.ref.Namespace && (!s.sameController || o.Controller == controller) &&
				o.UID != p.draft.Stored.UID && s.named(o.Key.Name).ID() != other.ID() &&
				selector.Matches(labels.Set((&unstructured.Unstructured{Object: o.Metadata()}).GetLabels())) {
				names = append(names, o.Key.Name)
			}
		}
		return names
	}
	q := cluster.Query{GVK: s.ref.GVK(), Namespace: s.ref.Namespace, Labels: selector.String()}
	if s.sameController && p.composed() {
		// The siblings are indexed, which spares each of a fleet's Usages a visit to all of its resources.
		q = cluster.Composed(s.ref.GVK()).Whole()
		store, err := p.reads.Store(q)
		if err != nil {
			return nil, err
		}
		if names := eligible(store.Linked(string(controller))); len(names) > 0 {
			return names, nil
		}
	}
	found, err := p.reads.List(q)
	return eligible(found), err
}
