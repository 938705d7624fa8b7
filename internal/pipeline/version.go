package pipeline

import (
	"context"
	"maps"

	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/pipeline/step"
)

// runAtOwnVersion shows the steps the composite at the version that the Composition names, and takes what they write
// to it back. Without a Converter the versions have the same fields, and a template that repeats the version still
// means the composite.
func (p *Program) runAtOwnVersion(ctx context.Context, req *step.Request, state *step.State) (err error) {
	stored := object.RefTo(req.Composite)
	if stored.GVK().GroupKind() != p.composite.GroupKind() || stored.GVK() == p.composite && req.Converter == nil {
		return p.run(ctx, req, state)
	}
	moved := *req
	if req.Converter == nil {
		moved.Composite = maps.Clone(req.Composite)
		moved.Composite["apiVersion"] = p.composite.GroupVersion().String()
		return p.run(ctx, &moved, state)
	}
	if moved.Composite, err = req.Converter.ForSteps(ctx, req.Composite, p.composite.Version); err != nil {
		return err
	}
	moved.Schema = req.Converter.Schema(p.composite.Version)
	if err := p.run(ctx, &moved, state); err != nil || len(state.Composite.Object) == 0 {
		return err
	}
	var unknown []string
	state.Composite.Object, unknown, err = req.Converter.FromSteps(state.Composite.Object,
		object.RefTo(moved.Composite), stored)
	for _, path := range unknown {
		state.Warn("the composite's %s is dropped, because the XRD's schema does not have it: add it there", path)
	}
	return err
}
