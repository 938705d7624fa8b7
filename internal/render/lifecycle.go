package render

import (
	"context"
	"maps"
	"slices"

	"github.com/pkg/errors"

	"github.com/tenon-dev/tenon/internal/compose/step"
	"github.com/tenon-dev/tenon/internal/controller/usage"
	"github.com/tenon-dev/tenon/internal/lifecycle"
	"github.com/tenon-dev/tenon/internal/resource"
)

// members returns the targets that have a name, and the children left over.
func (p *pass) members(state *step.State, targets []*target) lifecycle.Inventory {
	inv := lifecycle.Inventory{Order: p.order}
	for _, t := range targets {
		m := lifecycle.Member{Name: t.name, Ref: t.ref, Desired: t.desired, Overridden: p.overridden(t), Composes: p.Composes(t.ref.GVK().GroupKind())}
		if t.existing != nil {
			m.Object = t.existing.object
		}
		if t.ref.Name != "" {
			inv.Members = append(inv.Members, m)
		}
	}
	for _, c := range p.leftovers(targets) {
		m := lifecycle.Member{Ref: c.ref, Object: c.object, Composes: p.Composes(c.ref.GVK().GroupKind())}
		if p.byName[c.name] == c {
			m.Name = c.name
		}
		if lifecycle.IsUsage(c.ref) {
			m.User = usage.User(c.object)
		}
		_, m.Withheld = state.Withheld[m.Name]
		inv.Members = append(inv.Members, m)
	}
	return inv
}

// overridden reports whether someone has set another deletion policy on the
// object than its template has. The engine leaves theirs.
func (p *pass) overridden(t *target) bool {
	if t.existing == nil {
		return false
	}
	set := resource.Annotation(t.existing.object, resource.AnnotationDeletionPolicy)
	if set == "" || set == resource.Annotation(t.desired.Object, resource.AnnotationDeletionPolicy) {
		return false
	}
	owned := p.lastIntent(t.ref, t.existing.object, p.manager())
	return len(owned) > 0 && resource.Annotation(owned, resource.AnnotationDeletionPolicy) == ""
}

// notePolicies fails the targets whose policy is unknown, and warns of those
// whose policy is overridden.
func (p *pass) notePolicies(state *step.State, targets []*target) {
	for _, t := range targets {
		if t.err != nil {
			continue
		}
		var policy lifecycle.Policy
		if policy, t.err = lifecycle.PolicyOf(t.desired.Object); policy != lifecycle.Delete && p.overridden(t) {
			state.Warn("the annotation %s on %s overrides its template's %s: remove it to go back", resource.AnnotationDeletionPolicy, t.ref, policy)
		}
	}
}

// recordOrder notes what the composite's deletion will have to respect, if anything.
func (p *pass) recordOrder(state *step.State, targets []*target) error {
	members := p.members(state, targets)
	members.Order = members.Next()
	p.order = members.Order
	if !members.Guarded() && !slices.ContainsFunc(targets, func(t *target) bool { return lifecycle.Held(t.intent) }) {
		resource.TakeAnnotation(p.xr.Object, resource.AnnotationDeletionOrder)
		return nil
	}
	note, err := members.Order.Record(p.recorded)
	resource.Set(p.xr.Object, note, "metadata", "annotations", resource.AnnotationDeletionOrder)
	return err
}

// prune removes the children that are no longer desired, every wave at once. It
// removes none while a resource has failed: that one may be a replacement.
func (p *pass) prune(ctx context.Context, state *step.State, targets []*target) error {
	id := resource.RefTo(p.xr.Object).ID()
	if p.pruned[id] == nil {
		p.pruned[id] = map[string]*Resource{}
	}
	// What could not go is judged afresh, and what is wanted again has not gone.
	pruned := p.pruned[id]
	maps.DeleteFunc(pruned, func(id string, _ *Resource) bool { return p.children[id] != nil })

	inv := p.members(state, targets)
	leaving := slices.ContainsFunc(inv.Members, func(m lifecycle.Member) bool { return m.Desired == nil && !m.Withheld })
	if leaving && !slices.ContainsFunc(targets, func(t *target) bool { return t.err != nil }) {
		if name := lifecycle.PendingRename(p.recipe.spec.Pipeline, state, p.observed()); name != "" {
			state.Warn("nothing is pruned until resource %q renders, since it may have a former name", name)
		} else if err := p.sweep(ctx, state, inv, pruned); err != nil {
			return err
		}
	}
	p.out.Pruned = nil
	for _, id := range slices.Sorted(maps.Keys(pruned)) {
		if pruned[id].Existing != nil || pruned[id].Err != nil {
			p.out.Pruned = append(p.out.Pruned, pruned[id])
		}
	}
	return p.record(state, targets)
}

func (p *pass) sweep(ctx context.Context, state *step.State, inv lifecycle.Inventory, pruned map[string]*Resource) (err error) {
	originals := map[string]Object{}
	for i, m := range inv.Members {
		if m.Desired != nil || m.Withheld {
			continue
		}
		if inv.Members[i].Shelters, err = p.shelters(ctx, m.Object, map[string]bool{}); err != nil {
			return err
		}
		if originals[m.Ref.ID()], err = p.original(ctx, m.Ref); err != nil {
			return err
		}
	}
	note := func(m lifecycle.Member, released bool, err error) {
		pruned[m.Ref.ID()] = &Resource{Name: p.children[m.Ref.ID()].name, Ref: m.Ref, Existing: originals[m.Ref.ID()], Released: released, Err: err}
	}
	plan := inv.Prune()
	for _, m := range plan.Protected {
		note(m, false, errors.Errorf("cannot prune %s: it is protected by the annotation %s, its own or one beneath it", m.Ref, resource.AnnotationDeletionPolicy))
	}
	for _, k := range plan.Kept {
		if k.For.Withheld {
			state.Warn("%s is not pruned yet, since resource %q depends on it and cannot be updated", k.Ref, k.For.Name)
		} else {
			note(k.Member, false, errors.Errorf("cannot prune %s, which %s needs", k.Ref, k.For.Ref))
		}
	}
	for i, m := range slices.Concat(plan.Release, slices.Concat(plan.Waves...)) {
		note(m, i < len(plan.Release), nil)
		p.remove(p.children[m.Ref.ID()])
	}
	return nil
}

// shelters reports whether an object is protected, or has one beneath it that is.
func (t *tree) shelters(ctx context.Context, obj Object, seen map[string]bool) (bool, error) {
	ref := resource.RefTo(obj)
	if protected := lifecycle.Protected(obj); protected || seen[ref.ID()] || !t.Composes(ref.GVK().GroupKind()) {
		return protected, nil
	}
	seen[ref.ID()] = true
	beneath := asComposite(obj).ResourceRefs()
	if composite, isClaim := resource.RefAt(obj, "spec", resource.FieldResourceRef); isClaim {
		beneath = append(beneath, composite)
	}
	for _, ref := range beneath {
		child, err := t.get(ctx, ref)
		if err != nil {
			return false, err
		}
		if found, err := t.shelters(ctx, child, seen); found || err != nil {
			return found, err
		}
	}
	return false, nil
}
