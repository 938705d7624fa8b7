package validate

import (
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/tenon-dev/tenon/internal/core/class"
	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/core/policy"
	"github.com/tenon-dev/tenon/internal/kube/manifest"
)

func (s *instanceSet) addClass(in instance) {
	switch xrd, name := in.xrd.Name, in.stored.GetName(); in.kind.GVK.Kind {
	case in.xrd.CompositeClassGVK().Kind:
		if s.composites[xrd] == nil {
			s.composites[xrd] = map[string]*class.Composite{}
		}
		s.composites[xrd][name] = class.CompositeFrom(in.stored.Object)
	case in.xrd.ClaimClassGVK().Kind:
		key := [2]string{xrd, in.stored.GetNamespace()}
		if s.claims[key] == nil {
			s.claims[key] = map[string]*class.Claim{}
		}
		s.claims[key][name] = class.ClaimFrom(in.stored.Object)
	}
}

// classesFor returns the classes among the files, as an object's namespace sees them.
// A class that may or may not be for the namespace is in, and then sure is false.
func (s *instanceSet) classesFor(in instance) (classesFor *class.Set, sure bool) {
	known, decides := s.labelsOf(in)
	namespace := in.stored.GetNamespace()
	classesFor = &class.Set{
		XRD: in.xrd, Namespace: namespace, NamespaceLabels: known,
		Claims: s.claims[[2]string{in.xrd.Name, namespace}], Composites: map[string]*class.Composite{},
	}
	sure = true
	for name, given := range s.composites[in.xrd.Name] {
		c := *given
		if !decides(c.Namespaces) {
			c.Namespaces, sure = labels.Everything(), false
		}
		classesFor.Composites[name] = &c
	}
	return classesFor, sure
}

func (s *instanceSet) checkCompositeClass(in instance) {
	c := class.CompositeFrom(in.stored.Object)
	if c.Invalid != nil {
		s.reportNew(in.doc, Error, "spec.namespaceSelector", problem{message: c.Invalid.Error()})
	}
	const path = "spec.compositionRef.name"
	if enforced := in.xrd.Spec.EnforcedCompositionRef; enforced != nil && enforced.Name != c.Composition {
		s.reportNew(in.doc, Error, path,
			problemf("the XRD enforces Composition %q, so no claim can use this class: name that one", enforced.Name))
		return
	}
	s.checkCompositionName(in.doc, path, c.Composition, in.xrd)
}

func (s *instanceSet) checkClaimClass(in instance) {
	c := class.ClaimFrom(in.stored.Object)
	offer, sure := s.classesFor(in)
	_, err := offer.Target(c)
	switch target := offer.Composites[c.Target]; {
	case err == nil:
	case c.Invalid != nil:
		s.reportNew(in.doc, Error, "spec.compositeClassSelector", problem{message: err.Error()})
	case c.Target == "" && sure && len(offer.Composites) > 0:
		s.reportNew(in.doc, Warning, "spec.compositeClassSelector", problemf("among the files, %v", err))
	case target == nil:
		s.missing(in.doc, "spec.compositeClassRef.name", in.xrd.CompositeClassGVK().Kind, c.Target,
			slices.Collect(maps.Keys(offer.Composites)))
	default:
		s.reportNew(in.doc, Error, "spec.compositeClassRef.name", problem{message: err.Error()})
	}
}

// choose returns a claim's classes, if the files settle which they are.
func (s *instanceSet) choose(in instance) class.Choice {
	offer, sure := s.classesFor(in)
	asked := object.String(in.stored.Object, "spec", object.FieldClass, "name")
	if asked != "" && offer.Claims[asked] == nil {
		s.missing(in.doc, "spec.classRef.name", in.xrd.ClaimClassGVK().Kind, asked, slices.Collect(maps.Keys(offer.Claims)))
		return class.Choice{}
	}
	choice, err := offer.Choose(in.stored.Object, nil)
	switch {
	case choice.Claim != nil && !sure && choice.Claim.Target == "":
		return class.Choice{}
	case err != nil && choice.Claim != nil:
		s.report(in.doc, Error, "spec.compositionRef", problem{message: err.Error()})
	// A class that is chosen but unusable has a finding of its own, and is not matched here.
	case err != nil && choice.Unrecorded && len(offer.Claims) > 0:
		s.report(in.doc, Warning, "spec.classSelector", problemf("among the files, %v", err))
	}
	return choice
}

// checkMerged validates the composite that a claim and its classes make, since
// the claim's own schema leaves every field to them. It returns the claim with
// the merged values, or nil if its classes are not among the files.
func (s *instanceSet) checkMerged(in instance) map[string]any {
	gvk := in.kind.GVK.GroupVersion().WithKind(in.xrd.Spec.Names.Kind)
	kind, err := s.cluster.Kind(gvk)
	if err != nil {
		return nil
	}
	choice := s.choose(in)
	composite := object.CompositeFor(in.stored,
		object.Ref{APIVersion: gvk.GroupVersion().String(), Kind: gvk.Kind, Name: "generated"})
	choice.Apply(composite, kind.Schema)

	for _, e := range serverErrors(kind, composite) {
		p := explain(kind, composite, e)
		segments, _, _ := manifest.Follow(composite, e.Field)
		switch {
		case len(segments) > 0 && segments[0].Field == "metadata":
			// The claim's own validation has covered it.
		case choice.Claim != nil:
			p.message = "with the values of class " + choice.Claim.Name + ": " + p.message
			s.reportNew(in.doc, Error, e.Field, p)
		case e.Type == field.ErrorTypeRequired:
			s.reportNew(in.doc, Warning, e.Field,
				problemf("is required, and no class among the files sets it: set it, or add the claim's classes to the files"))
		default:
			p.message = "unless a class changes it: " + p.message
			s.reportNew(in.doc, Warning, e.Field, p)
		}
	}
	if choice.Claim == nil {
		return nil
	}
	return policy.AsClaim(in.stored.Object, composite, kind.Schema)
}
