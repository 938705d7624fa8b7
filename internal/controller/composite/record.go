package composite

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"

	"github.com/pkg/errors"

	"github.com/tenon-dev/tenon/internal/compose/step"
	"github.com/tenon-dev/tenon/internal/lifecycle"
	"github.com/tenon-dev/tenon/internal/resource"
)

// record saves the inventory: the targets, and the children yet to be pruned.
func (p *pass) record(ctx context.Context, state *step.State, targets []*target) error {
	var refs []resource.Ref
	names := map[string]string{}
	for _, t := range targets {
		if t.ref.Name != "" {
			names[t.name] = t.ref.ID()
		}
		// In mode Resources a template holds its position even without an object.
		if t.ref.Name != "" || p.program.Legacy() {
			refs = append(refs, t.ref)
		}
	}
	for _, c := range p.inventory.leftovers(targets) {
		refs = append(refs, c.ref)
		if _, used := names[c.name]; !used && c.name != "" {
			names[c.name] = c.ref.ID()
		}
	}
	if !p.program.Legacy() {
		slices.SortFunc(refs, func(a, b resource.Ref) int {
			return cmp.Or(cmp.Compare(a.APIVersion+a.Kind+a.Name, b.APIVersion+b.Kind+b.Name), cmp.Compare(a.Namespace, b.Namespace))
		})
	}

	values := make([]any, len(refs))
	for i, ref := range refs {
		if p.xr.GetNamespace() != "" {
			ref.Namespace = "" // The schema of a namespaced composite has no such field.
		}
		values[i] = ref.Value()
	}
	p.draft.Set(values, p.xr.Path(resource.FieldResourceRefs)...)

	encoded, err := json.Marshal(names)
	if err != nil {
		return errors.Wrap(err, "cannot encode the resource names")
	}
	p.draft.Set(string(encoded), "metadata", "annotations", resource.AnnotationResources)
	p.inventory.recorded = names
	if err := p.recordOrder(state, targets); err != nil {
		return err
	}
	return p.save(ctx)
}

// recordOrder notes what the composite's deletion will have to respect, if
// anything. It is saved in the same write as the names.
func (p *pass) recordOrder(state *step.State, targets []*target) error {
	members := p.members(state, targets)
	members.Order = members.Next()
	p.inventory.order = members.Order
	var note any
	if members.Guarded() || slices.ContainsFunc(targets, func(t *target) bool { return lifecycle.Held(t.intent) }) {
		var err error
		if note, err = members.Order.Record(p.inventory.recorded); err != nil {
			return err
		}
	}
	p.draft.Set(note, "metadata", "annotations", resource.AnnotationDeletionOrder)
	return nil
}
