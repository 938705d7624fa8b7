package compose

import (
	"maps"

	"github.com/tenon-dev/tenon/internal/compose/step"
	"github.com/tenon-dev/tenon/internal/resource"
)

// atOwnVersion shows the steps the composite at the version that the Composition
// names, so that a template which repeats that version still means the composite.
func (p *Program) atOwnVersion(req *step.Request) *step.Request {
	given := resource.RefTo(req.Composite).GVK()
	if given == p.composite || given.GroupKind() != p.composite.GroupKind() {
		return req
	}
	moved := *req
	moved.Composite = maps.Clone(req.Composite)
	moved.Composite["apiVersion"] = p.composite.GroupVersion().String()
	return &moved
}
