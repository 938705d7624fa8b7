package inventory

import (
	"slices"

	"github.com/pkg/errors"

	"github.com/tenon-dev/tenon/internal/core/object"
)

// positionPrefix starts the resource name of an unnamed template.
const positionPrefix = "#"

// checkPosition refuses a render in which an object that is known only by its
// position meets a template of another kind. The templates have moved, and
// going on would delete objects that are still wanted.
func checkPosition(c *Observed, want object.Ref) error {
	if c == nil || !c.byPosition || c.Ref.GVK().GroupKind() == want.GVK().GroupKind() {
		return nil
	}
	return errors.Errorf("%s was made by an unnamed template, and the one now at its position is a %s: "+
		"put the templates back in their order, and name every one before moving any", c.Ref, want.Kind)
}

// checkPositions refuses a revision in which unnamed templates of one kind may have changed places. Each object
// would be overwritten with what was meant for another.
func (inv *Inventory) checkPositions() error {
	was, is := inv.baseline.Templates, inv.Revision.Templates
	if !inv.Program.Legacy() || !inv.revised() {
		return nil
	}
	for i := range min(len(was), len(is)) {
		c := inv.ByName[inv.Program.Order()[i]]
		if c == nil || !c.byPosition || was[i] == is[i] {
			continue
		}
		alike := 0
		for _, ref := range inv.Composite.ResourceRefs() {
			if ref.GVK().GroupKind() == c.Ref.GVK().GroupKind() {
				alike++
			}
		}
		// With fewer templates, an edited one cannot be told from a later one that has moved up.
		if slices.Contains(was, is[i]) || slices.Contains(is, was[i]) || len(is) < len(was) && alike > 1 {
			return errors.Errorf("%s was made by the unnamed template at position %d, and the templates have moved: "+
				"put them back in their order, and name every one before removing or moving any", c.Ref, i)
		}
	}
	return nil
}
