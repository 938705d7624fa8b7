package inventory

import (
	"slices"
	"strings"

	"github.com/pkg/errors"

	"github.com/tenon-dev/tenon/internal/core/object"
)

// maxRecursion is how many times a Composition may occur above itself in a tree
// of composites. It bounds the depth, since there are only so many Compositions.
const maxRecursion = 3

// lineage returns the Compositions of a composite and those above it.
func lineage(xr object.Composite) []string {
	return append(strings.Fields(object.Annotation(xr.Object, object.AnnotationLineage)), xr.Choice().Composition)
}

// CheckNesting stops a Composition that composes itself without end.
func CheckNesting(xr object.Composite) error {
	own := xr.Choice().Composition
	if len(slices.DeleteFunc(lineage(xr), func(name string) bool { return name != own })) <= maxRecursion+1 {
		return nil
	}
	return errors.Errorf("Composition %q is nested in itself more than %d times: "+
		"give the nested composite another Composition", own, maxRecursion)
}

// AdoptOrRequire gives the remedies for a template that names an existing object.
const AdoptOrRequire = `to manage it, annotate the template with ` + object.AnnotationAdopt + `: "true"; ` +
	"to only read it, require it with a step's requirements.requiredResources or a Graph's externalRef"

// mayAdopt says why a template may not take an object that has no controller.
func (inv *Inventory) mayAdopt(t *Desired) error {
	if object.Annotation(t.Rendered.Object, object.AnnotationAdopt) != "true" {
		return errors.New("it already exists, and is not this composite's: " + AdoptOrRequire +
			"; or give the resource another name")
	}
	// Compositions often copy a map of the claim's into annotations. The claim's
	// author must not gain the right to adopt that way.
	if object.Mentions(inv.visibleComposite(), object.AnnotationAdopt) {
		return errors.Errorf("it already exists, and is not this composite's. Only a Composition can ask for adoption: "+
			"remove %s from the claim or composite", object.AnnotationAdopt)
	}
	return nil
}
