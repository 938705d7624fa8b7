package composite

import (
	"slices"
	"strings"

	"github.com/pkg/errors"

	"github.com/tenon-dev/tenon/internal/resource"
)

// maxRecursion is how many times a Composition may occur above itself in a tree
// of composites. It bounds the depth, since there are only so many Compositions.
const maxRecursion = 3

// lineage returns the Compositions of this composite and those above it.
func (p *pass) lineage() []string {
	return append(strings.Fields(resource.Annotation(p.xr.Object, resource.AnnotationLineage)), p.xr.Choice().Composition)
}

// checkNesting stops a Composition that composes itself without end.
func (p *pass) checkNesting() error {
	own := p.xr.Choice().Composition
	if len(slices.DeleteFunc(p.lineage(), func(name string) bool { return name != own })) <= maxRecursion+1 {
		return nil
	}
	return errors.Errorf("Composition %q is nested in itself more than %d times: give the nested composite another Composition", own, maxRecursion)
}

// mayAdopt says why a template may not take an object that has no controller.
func (p *pass) mayAdopt(t *target) error {
	if resource.Annotation(t.desired.Object, resource.AnnotationAdopt) != "true" {
		return errors.Errorf(`it already exists, and is not this composite's: give the resource another name, or annotate the template with %s: "true"`, resource.AnnotationAdopt)
	}
	// Compositions often copy a map of the claim's into annotations. The claim's
	// author must not gain the right to adopt that way.
	if resource.Mentions(p.visibleComposite(), resource.AnnotationAdopt) {
		return errors.Errorf("it already exists, and is not this composite's. Only a Composition can ask for adoption: remove %s from the claim or composite", resource.AnnotationAdopt)
	}
	return nil
}

// checkPositions refuses a render in which an object that is known only by its
// position meets a template of another kind. The templates have moved, and
// going on would delete objects that are still wanted.
func checkPositions(targets []*target) error {
	for _, t := range targets {
		want := resource.RefTo(t.desired.Object)
		if c := t.existing; c != nil && c.byPosition && c.ref.GVK().GroupKind() != want.GVK().GroupKind() {
			return errors.Errorf("%s was made by an unnamed template, and the one now at its position is a %s: put the templates back in their order, and name every one before moving any", c.ref, want.Kind)
		}
	}
	return nil
}
