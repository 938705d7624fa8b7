package usage

import (
	"cmp"
	"slices"

	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/labels"

	protection "github.com/tenon-dev/tenon/apis/protection/v1beta1"
	"github.com/tenon-dev/tenon/internal/core/cluster"
	"github.com/tenon-dev/tenon/internal/core/deletion"
	"github.com/tenon-dev/tenon/internal/core/object"
)

// resolve returns the object that spec.of names, once both selectors have made
// their choices. Each choice is written to the draft.
func (p *pass) resolve() (object.Ref, error) {
	of, by := sideOf(p.draft.Object, deletion.UsageOf), sideOf(p.draft.Object, deletion.UsageBy)
	if err := p.admit(&of); err != nil {
		return of.ref, err
	}
	if of.ref.Name == "" {
		if err := p.choose(&of, by.ref); err != nil {
			return of.ref, err
		}
	}
	if !by.set || by.ref.Name != "" {
		return of.ref, nil
	}
	if err := p.admit(&by); err != nil {
		return of.ref, err
	}
	return of.ref, p.choose(&by, of.ref)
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
	candidates, err := p.candidates(s, selector)
	if err != nil {
		return errors.Wrapf(err, "cannot resolve spec.%s.resourceSelector", s.field)
	}

	held, _ := p.holders.held(p.self)
	var names []string
	for _, o := range candidates {
		ref := s.ref
		ref.Namespace, ref.Name = o.Key.Namespace, o.Key.Name
		if o.Deleting || ref.Namespace != s.ref.Namespace || ref.ID() == other.ID() || o.UID == p.draft.Stored.UID {
			continue
		}
		if s.field == deletion.UsageOf && ref.ID() == held.ID() {
			s.ref.Name = ref.Name // The choice stands when a replace has dropped it.
		}
		names = append(names, ref.Name)
	}
	if len(names) == 0 {
		return waiting("spec.%s.resourceSelector matches no %s yet, so nothing is protected", s.field, s.ref.Kind)
	}
	s.ref.Name = cmp.Or(s.ref.Name, slices.Min(names))
	p.draft.Set(s.ref.Name, "spec", s.field, "resourceRef", "name")
	if s.ref.Namespace != p.self.Namespace {
		p.draft.Set(s.ref.Namespace, "spec", s.field, "resourceRef", "namespace")
	}
	return nil
}

// candidates returns the objects that a selector matches.
func (p *pass) candidates(s *side, selector labels.Selector) ([]*cluster.Object, error) {
	controller := p.draft.Stored.Controller
	if !s.sameController || !p.composed() {
		found, err := p.reads.List(cluster.Query{GVK: s.ref.GVK(), Namespace: s.ref.Namespace, Labels: selector.String()})
		return slices.DeleteFunc(found, func(o *cluster.Object) bool {
			return s.sameController && o.Controller != controller
		}), err
	}
	found, err := p.reads.List(cluster.Composed(s.ref.GVK()).Whole())
	return slices.DeleteFunc(found, func(o *cluster.Object) bool {
		return o.Controller != controller || !selector.Matches(labels.Set(o.Decode().GetLabels()))
	}), err
}
