package patch

import (
	"github.com/crossplane/crossplane-runtime/v2/pkg/fieldpath"

	"github.com/tenon-dev/tenon/internal/pipeline/step"
)

// Each of these returns at once unless the request asks for an explanation, so
// that the engine formats and copies nothing for them.

// explainBase credits a template's base with all that it holds.
func (r *run) explainBase(res *rendering) {
	if e := r.req.Explanation; e != nil {
		e.Wrote(step.OfResource(res.name), res.desired.Object, "base", fieldpath.Segments{})
	}
}

// explainWrite credits a patch with what it has just written. res is nil for an
// environment patch.
func (r *run) explainWrite(res *rendering, p *patch) {
	e := r.req.Explanation
	if e == nil {
		return
	}
	subject, obj, part := step.OfEnvironment, r.env, p.String()
	switch {
	case p.to == OnResource:
		subject, obj = step.OfResource(res.name), res.desired.Object
	case res == nil:
		part = "environment." + part
	default:
		part = "resource " + res.name + ", " + part
	}
	if p.to == OnComposite {
		subject, obj = step.OfComposite, r.state.Composite.Object
	}
	if p.from == OnEnvironment {
		part += ", from the environment"
	}
	// A merge may leave what was there, and owns only what it changed.
	var replaced []fieldpath.Segments
	if p.merge == nil {
		for _, at := range p.target.expand(obj) {
			replaced = append(replaced, at.segments)
		}
	}
	e.Wrote(subject, obj, part, replaced...)
}

// explainKept notes the values that were just copied from what exists, into a
// resource or, if res is nil, the composite.
func (r *run) explainKept(res *rendering) {
	const part = "kept from the observed object"
	switch e := r.req.Explanation; {
	case e == nil:
	case res == nil:
		e.Wrote(step.OfComposite, r.state.Composite.Object, part)
	default:
		e.Wrote(step.OfResource(res.name), res.desired.Object, part)
	}
}

// explainMissing notes a patch whose source is absent.
func (r *run) explainMissing(res *rendering, p *patch, missing *Path) {
	if r.req.Explanation != nil {
		r.explainSkip(res, p, "the "+string(p.from)+" has no "+missing.String()+when(p.required, ", which is required"))
	}
}

func (r *run) explainSkip(res *rendering, p *patch, reason string) {
	switch e := r.req.Explanation; {
	case e == nil:
	case res == nil:
		e.Skip(step.OfEnvironment, "environment."+p.String(), reason)
	default:
		e.Skip(step.OfResource(res.name), p.String(), reason)
	}
}
