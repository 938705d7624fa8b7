package render

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/pkg/errors"

	"github.com/tenon-dev/tenon/internal/core/ledger"
	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/pipeline/step"
)

// A target's handle is nil if it failed before it was applied. A child has none.
type (
	child  = ledger.Child[*application]
	target = ledger.Target[*application]
)

func (p *pass) newChild(name string, ref object.Ref, obj Object) *child {
	deleting := object.Value(obj, "metadata", "deletionTimestamp") != nil
	return &child{Name: name, Ref: ref, Object: obj, Composes: p.Composes(ref.GVK().GroupKind()), Deleting: deleting}
}

// observe finds the objects that resourceRefs names and that are provably the
// composite's, and then those that the Input says are.
func (p *pass) observe(ctx context.Context) error {
	p.ledger = &ledger.Ledger[*application]{
		World: world{p}, Composite: p.xr, Spec: p.recipe.spec, Program: p.program, Outdated: p.out.Pinned, Secrets: &p.secrets,
	}
	if p.kind != nil {
		p.ledger.Schema = p.kind.Schema
	}
	if names := p.xrd.ClaimNames; names != nil {
		p.ledger.ClaimKind = p.xr.GroupVersionKind().GroupVersion().WithKind(names.Kind)
	}
	p.ledger.Open()
	for position, ref := range p.xr.ResourceRefs() {
		obj, err := p.get(ctx, ref)
		if err != nil {
			return errors.Wrapf(err, "cannot read %s", ref)
		}
		if obj == nil || p.ledger.Children[ref.ID()] != nil {
			continue
		}
		c := p.newChild("", ref, obj)
		if ours, err := p.ledger.Identify(c, controllerUID(obj), position); err != nil {
			return err
		} else if ours {
			p.add(c)
		}
	}
	p.observeGiven(step.NewState())
	return nil
}

// observeGiven adds the Input's observed resources of this composite.
func (p *pass) observeGiven(state *step.State) (added bool) {
	for _, path := range slices.Sorted(maps.Keys(p.input.Observed)) {
		name, ours := strings.CutPrefix(path, p.prefix)
		obj := p.input.Observed[path]
		// A resource name may hold a slash too, as its annotation or a render shows.
		named := object.Annotation(obj, object.AnnotationResourceName) == name || state.Resources[name] != nil || state.Withheld[name] != ""
		nested := strings.Contains(name, "/") && !named
		if !ours || nested || p.ledger.ByName[name] != nil {
			continue
		}
		unnamed := object.KeyOf(obj).Name == ""
		obj = object.WithMetadata(obj, map[string]string{
			"name":      cmp.Or(object.KeyOf(obj).Name, p.ledger.DerivedName(name, obj, p.nameLimits(object.RefTo(obj)))),
			"namespace": cmp.Or(object.KeyOf(obj).Namespace, p.xr.GetNamespace()),
		})
		obj = p.identified(p.asStored(obj))
		ref := object.RefTo(obj)
		if _, handled := p.written[ref.ID()]; handled || p.ledger.Children[ref.ID()] != nil {
			continue // It has since been pruned or renamed.
		}
		p.given[ref.ID()], p.ledger.Unnamed[ref.ID()] = obj, unnamed
		p.add(p.newChild(name, ref, obj))
		added = true
	}
	return added
}

func (p *pass) add(c *child) {
	p.paths[c.Ref.ID()] = p.prefix + c.Name
	p.ledger.Add(c)
}

// plan gives each desired resource its object and its intent.
func (p *pass) plan(ctx context.Context, state *step.State) ([]*target, error) {
	targets, err := p.ledger.Targets(state)
	if err != nil {
		return nil, err
	}
	for _, t := range targets {
		if t.Err != nil {
			continue
		}
		want, scope := t.Want(p.cluster.Served), ledger.UnknownScope
		if namespaced, known := p.cluster.Namespaced(want.GVK().GroupKind()); known {
			scope = ledger.ScopeOf(namespaced)
		}
		t.Composes, t.Names = p.Composes(want.GVK().GroupKind()), p.nameLimits(want)
		t.Err = p.ledger.Locate(ctx, t, want, scope)
	}
	return targets, p.ledger.Plan(ctx, state, targets)
}
