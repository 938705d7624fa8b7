package render

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/pkg/errors"

	"github.com/tenon-dev/tenon/internal/core/fieldset"
	"github.com/tenon-dev/tenon/internal/core/ledger"
	"github.com/tenon-dev/tenon/internal/core/object"
)

// apply stores each target whose intent is new. A refusal is left on its target.
func (p *pass) apply(ctx context.Context, targets []*target) error {
	for _, t := range targets {
		if t.Err != nil {
			continue
		}
		if len(p.written) > maxObjects {
			return errors.Errorf("the tree is above the limit of %d objects", maxObjects)
		}
		id := t.Ref.ID()
		p.paths[id] = p.prefix + t.Name
		if t.Handle = p.applied[id]; t.Handle == nil || !fieldset.Equal(t.Handle.asked, t.Intent) {
			t.Handle = p.send(ctx, t)
			p.applied[id] = t.Handle
		}
		if t.Err = t.Handle.err; t.Err != nil {
			continue
		}
		t.Existing = p.newChild(t.Name, t.Ref, p.written[id])
		p.ledger.Put(t.Existing)
	}
	return nil
}

func (p *pass) manager() string {
	return object.ManagerComposed(p.xr.GetName(), p.xr.GroupVersionKind().GroupKind())
}

// send plays the server, and then the object's own controller.
func (p *pass) send(ctx context.Context, t *target) *application {
	var before Object
	if t.Existing != nil {
		before = t.Existing.Object
	}
	last := p.lastIntent(t.Ref, before, p.manager())
	a := &application{asked: t.Intent, sent: last}
	obj := overlay(before, last, t.Intent)
	// Mode Resources was made for writes that drop unknown fields.
	if a.ignored, a.err = p.admit(obj, !p.program.Legacy()); a.err != nil {
		a.err = errors.Wrap(a.err, "the API server would refuse it")
		return a
	}
	a.sent = ledger.Without(t.Intent, a.ignored)
	p.identified(obj)
	if t.Ref.APIVersion == "v1" && t.Ref.Kind == "Namespace" && before == nil {
		object.Set(obj, "Active", "status", "phase")
	}

	path := p.prefix + t.Name
	var report Object
	if p.input.Report != nil {
		report = p.input.Report(path, a.sent)
	}
	if report != nil {
		// The engine would put back any field of its own.
		obj = overlay(overlay(obj, nil, report), nil, a.sent)
	}
	if a.nested = p.renderNested(ctx, obj, a.sent, path); a.nested != nil && a.nested.Object != nil {
		obj = a.nested.Object
		if a.nested.Claim != nil {
			obj = a.nested.Claim
		}
		obj = overlay(obj, nil, Object{"status": cmp.Or(report["status"], obj["status"])})
	}
	if p.input.AssumeReady {
		assumeReady(obj)
	}
	p.put(before, obj)
	return a
}

// lastIntent returns what a manager last applied to an object.
func (t *tree) lastIntent(ref object.Ref, obj Object, manager string) Object {
	if a := t.applied[ref.ID()]; a != nil {
		return a.sent
	}
	return lastApplied(obj, func(name string) bool { return name == manager })
}

// renderNested returns nil unless obj is a claim or composite that the documents
// have a Composition for.
func (p *pass) renderNested(ctx context.Context, obj, intent Object, path string) *Composite {
	gk := object.RefTo(obj).GVK().GroupKind()
	if !p.Composes(gk) {
		return nil
	}
	if xrd := p.cluster.Definition(gk); xrd != nil && !p.hasComposition(xrd.Value.CompositeGVK().GroupKind()) {
		return nil
	}
	return p.renderObject(ctx, obj, intent, path+"/")
}

func assumeReady(obj Object) {
	if object.ConditionsOf(obj).Get(object.TypeReady).Type == "" {
		ready := object.Conditions{}.With(now(), object.Available()).Value()
		object.Set(obj, slices.Concat(object.Slice(obj, "status", object.FieldConditions), ready), "status", object.FieldConditions)
	}
}

// resources returns the targets as the caller sees them.
func (p *pass) resources(ctx context.Context, targets []*target) ([]*Resource, error) {
	var out []*Resource
	for _, t := range targets {
		r := &Resource{Name: t.Name, Ref: t.Ref, Intent: t.Intent, Manager: p.manager(), Err: t.Err}
		if t.Handle != nil && t.Err == nil {
			r.Intent, r.Nested = t.Handle.sent, t.Handle.nested
		}
		if cause, waiting := t.Unready(); waiting {
			r.Waiting = cmp.Or(cause, "it has failed")
		}
		if t.Existing != nil {
			var err error
			if r.Existing, err = p.original(ctx, t.Ref); err != nil {
				return nil, err
			}
			r.Object = maps.Clone(t.Existing.Object)
		}
		out = append(out, r)
	}
	return out, nil
}
