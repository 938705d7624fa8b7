package render

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/crossplane/crossplane-runtime/v2/pkg/fieldpath"
	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/tenon-dev/tenon/internal/resource"
	"github.com/tenon-dev/tenon/internal/ssa"
)

// apply stores each target whose intent is new. A refusal is left on its target.
func (p *pass) apply(ctx context.Context, targets []*target) error {
	for _, t := range targets {
		if t.err != nil {
			continue
		}
		if len(p.written) > maxObjects {
			return errors.Errorf("the tree is above the limit of %d objects", maxObjects)
		}
		id := t.ref.ID()
		p.paths[id] = p.prefix + t.name
		if t.applied = p.applied[id]; t.applied == nil || !ssa.Equal(t.applied.asked, t.intent) {
			t.applied = p.send(ctx, t)
			p.applied[id] = t.applied
		}
		if t.err = t.applied.err; t.err != nil {
			continue
		}
		if old := p.children[id]; old != nil && p.byName[old.name] == old {
			delete(p.byName, old.name)
		}
		t.existing = &child{name: t.name, ref: t.ref, object: p.written[id]}
		p.children[id], p.byName[t.name] = t.existing, t.existing
	}
	return nil
}

func (p *pass) manager() string {
	return resource.ManagerComposed(p.xr.GetName(), p.xr.GroupVersionKind().GroupKind())
}

// send plays the server, and then the object's own controller.
func (p *pass) send(ctx context.Context, t *target) *application {
	var before Object
	if t.existing != nil {
		before = t.existing.object
	}
	last := p.lastIntent(t.ref, before, p.manager())
	a := &application{asked: t.intent, sent: last}
	obj := overlay(before, last, t.intent)
	// Mode Resources was made for writes that drop unknown fields.
	if a.ignored, a.err = p.admit(obj, !p.program.Legacy()); a.err != nil {
		a.err = errors.Wrap(a.err, "the API server would refuse it")
		return a
	}
	a.sent = without(t.intent, a.ignored)
	p.identified(obj)
	if t.ref.APIVersion == "v1" && t.ref.Kind == "Namespace" && before == nil {
		resource.Set(obj, "Active", "status", "phase")
	}

	path := p.prefix + t.name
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
func (t *tree) lastIntent(ref resource.Ref, obj Object, manager string) Object {
	if a := t.applied[ref.ID()]; a != nil {
		return a.sent
	}
	return lastApplied(obj, func(name string) bool { return name == manager })
}

// renderNested returns nil unless obj is a claim or composite that the documents
// have a Composition for.
func (p *pass) renderNested(ctx context.Context, obj, intent Object, path string) *Composite {
	gk := resource.RefTo(obj).GVK().GroupKind()
	if !p.Composes(gk) {
		return nil
	}
	if xrd := p.cluster.Definition(gk); xrd != nil && !p.hasComposition(xrd.Value.CompositeGVK().GroupKind()) {
		return nil
	}
	return p.renderObject(ctx, obj, intent, path+"/")
}

func assumeReady(obj Object) {
	if resource.ConditionsOf(obj).Get(resource.TypeReady).Type == "" {
		ready := resource.Conditions{}.With(now(), resource.Available()).Value()
		resource.Set(obj, slices.Concat(resource.Slice(obj, "status", resource.FieldConditions), ready), "status", resource.FieldConditions)
	}
}

func without(intent Object, paths []string) Object {
	if len(paths) == 0 {
		return intent
	}
	out := runtime.DeepCopyJSON(intent)
	for _, path := range paths {
		_ = fieldpath.Pave(out).DeleteField(path) // What is not there need not go.
	}
	return out
}

// resources returns the targets as the caller sees them.
func (p *pass) resources(ctx context.Context, targets []*target) ([]*Resource, error) {
	var out []*Resource
	for _, t := range targets {
		r := &Resource{Name: t.name, Ref: t.ref, Intent: t.intent, Manager: p.manager(), Err: t.err}
		if t.applied != nil && t.err == nil {
			r.Intent, r.Nested = t.applied.sent, t.applied.nested
		}
		if cause, waiting := t.unready(); waiting {
			r.Waiting = cmp.Or(cause, "it has failed")
		}
		if t.existing != nil {
			var err error
			if r.Existing, err = p.original(ctx, t.ref); err != nil {
				return nil, err
			}
			r.Object = maps.Clone(t.existing.object)
		}
		out = append(out, r)
	}
	return out, nil
}
