package pipeline

import (
	"maps"

	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/pipeline/step"
)

// atOwnVersion shows the steps the composite at the version that the Composition
// names, so that a template which repeats that version still means the composite.
func (p *Program) atOwnVersion(req *step.Request) *step.Request {
	given := object.RefTo(req.Composite).GVK()
	if given == p.composite || given.GroupKind() != p.composite.GroupKind() {
		return req
	}
	moved := *req
	moved.Composite = maps.Clone(req.Composite)
	moved.Composite["apiVersion"] = p.composite.GroupVersion().String()
	return &moved
}
