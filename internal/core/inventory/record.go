package inventory

import (
	"cmp"
	"encoding/json"
	"slices"

	"github.com/pkg/errors"

	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/pipeline/step"
)

// RecordedNames returns the ID last recorded for each resource name.
func RecordedNames(xr object.Composite) map[string]string {
	var recorded map[string]string
	// Without the annotation, each object's own annotation names it.
	_ = json.Unmarshal([]byte(object.Annotation(xr.Object, object.AnnotationResources)), &recorded)
	return recorded
}

// WasRecorded reports whether an object was on the composite's record when the pass began.
func (inv *Inventory) WasRecorded(ref object.Ref) bool { return inv.nameByID[ref.ID()] != "" }

// Record notes on the composite the targets, and the children yet to be pruned.
func (inv *Inventory) Record(state *step.State, targets []*Desired) error {
	var refs []object.Ref
	names := map[string]string{}
	for _, t := range targets {
		if t.Ref.Name != "" {
			names[t.Name] = t.Ref.ID()
		}
		// In mode Resources a template holds its position even without an object.
		if t.Ref.Name != "" || inv.Program.Legacy() {
			refs = append(refs, t.Ref)
		}
	}
	for _, c := range inv.leftovers(targets) {
		refs = append(refs, c.Ref)
		if _, used := names[c.Name]; !used && c.Name != "" {
			names[c.Name] = c.Ref.ID()
		}
	}
	if !inv.Program.Legacy() {
		slices.SortFunc(refs, func(a, b object.Ref) int {
			return cmp.Or(cmp.Compare(a.APIVersion+a.Kind+a.Name, b.APIVersion+b.Kind+b.Name),
				cmp.Compare(a.Namespace, b.Namespace))
		})
	}

	values := make([]any, len(refs))
	for i, ref := range refs {
		if inv.Composite.GetNamespace() != "" {
			ref.Namespace = "" // The schema of a namespaced composite has no such field.
		}
		values[i] = ref.Value()
	}
	inv.Draft.Set(values, inv.Composite.Path(object.FieldResourceRefs)...)

	encoded, err := json.Marshal(names)
	if err != nil {
		return errors.Wrap(err, "cannot encode the resource names")
	}
	inv.Draft.Set(string(encoded), "metadata", "annotations", object.AnnotationResources)
	inv.recorded = names
	if err := inv.recordOrder(state, targets); err != nil {
		return err
	}
	if err := inv.recordPasswords(state, targets); err != nil {
		return err
	}
	return inv.advanceBaseline()
}

// recordOrder notes what the composite's deletion will have to respect, if
// anything. It is saved in the same write as the names.
func (inv *Inventory) recordOrder(state *step.State, targets []*Desired) error {
	members := inv.Members(state, targets)
	members.Order = members.Next()
	inv.order = members.Order
	var note any
	if members.Guarded() || slices.ContainsFunc(targets, func(t *Desired) bool { return inv.marks[t.Ref.ID()].Held }) {
		var err error
		if note, err = members.Order.Record(inv.recorded); err != nil {
			return err
		}
	}
	inv.Draft.Set(note, "metadata", "annotations", object.AnnotationDeletionOrder)
	return nil
}
