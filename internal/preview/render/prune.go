package render

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/pkg/errors"

	"github.com/tenon-dev/tenon/internal/core/deletion"
	"github.com/tenon-dev/tenon/internal/core/ledger"
	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/pipeline/step"
)

// prune removes the children that are no longer desired, every wave at once.
func (p *pass) prune(ctx context.Context, state *step.State, targets []*target) error {
	id := object.RefTo(p.xr.Object).ID()
	if p.pruned[id] == nil {
		p.pruned[id] = map[string]*Resource{}
	}
	// What could not go is judged afresh, and what is wanted again has not gone.
	pruned := p.pruned[id]
	maps.DeleteFunc(pruned, func(id string, _ *Resource) bool { return p.ledger.Children[id] != nil })

	if len(p.ledger.Leaving(state, targets)) > 0 {
		if err := p.sweep(ctx, state, p.ledger.Members(state, targets), pruned); err != nil {
			return err
		}
	}
	p.out.Pruned = nil
	for _, id := range slices.Sorted(maps.Keys(pruned)) {
		if pruned[id].Existing != nil || pruned[id].Err != nil {
			p.out.Pruned = append(p.out.Pruned, pruned[id])
		}
	}
	return p.ledger.Record(state, targets)
}

func (p *pass) sweep(ctx context.Context, state *step.State, inv deletion.Inventory, pruned map[string]*Resource) (err error) {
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
	note := func(m deletion.Member, released bool, err error) {
		// An object that was replaced has lost its resource name, but not its path.
		name := cmp.Or(m.Name, strings.TrimPrefix(p.paths[m.Ref.ID()], p.prefix))
		pruned[m.Ref.ID()] = &Resource{Name: name, Ref: m.Ref, Existing: originals[m.Ref.ID()], Released: released, Err: err}
	}
	plan := inv.Prune()
	for _, m := range plan.Protected {
		note(m, false, errors.Errorf("cannot prune %s: it is protected by the annotation %s, its own or one beneath it", m.Ref, object.AnnotationDeletionPolicy))
	}
	for _, k := range plan.Kept {
		if err := ledger.NoteKept(state, k); err != nil {
			note(k.Member, false, err)
		}
	}
	for i, m := range slices.Concat(plan.Release, slices.Concat(plan.Waves...)) {
		note(m, i < len(plan.Release), nil)
		p.delete(m.Ref)
		p.ledger.Remove(p.ledger.Children[m.Ref.ID()])
	}
	for _, m := range slices.Concat(plan.Waves...) {
		if err := p.collectSecret(ctx, m.Object); err != nil {
			return err
		}
	}
	return nil
}

// shelters reports whether an object is protected, or has one beneath it that is.
func (t *tree) shelters(ctx context.Context, obj Object, seen map[string]bool) (bool, error) {
	ref := object.RefTo(obj)
	if protected := deletion.Protected(obj); protected || seen[ref.ID()] || !t.Composes(ref.GVK().GroupKind()) {
		return protected, nil
	}
	seen[ref.ID()] = true
	beneath := asComposite(obj).ResourceRefs()
	if composite, isClaim := object.RefAt(obj, "spec", object.FieldResourceRef); isClaim {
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
