package inventory

import (
	"maps"
	"slices"
	"strings"

	"github.com/pkg/errors"

	"github.com/tenon-dev/tenon/internal/core/cluster"
	"github.com/tenon-dev/tenon/internal/core/deletion"
	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/pipeline/step"
)

// An Observed resource is an existing object that is the composite's, or is about to be.
type Observed struct {
	// Name is the resource name. It is empty for a second object of one name.
	Name   string
	Ref    object.Ref
	Object step.Object
	// Stored is the version of Object in Store.
	Stored *cluster.Object
	Store  cluster.Store

	// byPosition is set if only its place among the templates gives it its name.
	byPosition bool
}

// Observe decodes a stored object.
func Observe(name string, ref object.Ref, store cluster.Store, stored *cluster.Object) *Observed {
	return &Observed{Name: name, Ref: ref, Object: stored.Decode().Object, Stored: stored, Store: store}
}

// Update takes the response to a write of the object.
func (c *Observed) Update(stored *cluster.Object) {
	if stored != c.Stored {
		c.Stored, c.Object = stored, stored.Decode().Object
	}
}

// Composes reports whether the object is a claim or composite.
func (c *Observed) Composes() bool { return c.Store.Kind().Composes }

// Identify names the object at a position in resourceRefs, and reports whether it
// is provably the composite's.
func (inv *Inventory) Identify(c *Observed, position int) (ours bool, err error) {
	c.Name, c.byPosition = inv.resourceName(c, inv.nameByID[c.Ref.ID()], position)
	if controller := c.Stored.Controller; controller != inv.Composite.GetUID() {
		return controller == "" && inv.restored(c), nil
	}
	if c.Name == "" || strings.HasPrefix(c.Name, positionPrefix) && !inv.Program.Legacy() {
		return false, errors.Errorf("%s has no resource name, so the pipeline cannot tell which resource it is: "+
			"give it the annotation %s", c.Ref, object.AnnotationResourceName)
	}
	return true, nil
}

// resourceName tells which resource a recorded object is.
func (inv *Inventory) resourceName(c *Observed, recorded string, position int) (name string, byPosition bool) {
	annotated := object.Annotation(c.Object, object.AnnotationResourceName)
	byPosition = strings.HasPrefix(recorded, positionPrefix)
	switch {
	case recorded != "" && byPosition == inv.Program.Positional():
		return recorded, byPosition
	case annotated != "" && !inv.Program.Positional():
		return annotated, false
	case position < len(inv.Program.Order()):
		return inv.Program.Order()[position], true
	case inv.Program.Legacy():
		return positionPrefix + "surplus", true
	}
	return "", false
}

// restored reports whether an object without a controller is in every other
// way the one that the composite made.
func (inv *Inventory) restored(c *Observed) bool {
	return c.Name != "" && inv.Composite.LabelsMatch(c.Object) &&
		object.Annotation(c.Object, object.AnnotationResourceName) == inv.annotatedName(c.Name)
}

// annotatedName returns the name that a resource's annotation carries. Where
// templates go by position, that is the template's own name, if it has one.
func (inv *Inventory) annotatedName(name string) string {
	if !inv.Program.Positional() {
		return name
	}
	position := slices.Index(inv.Program.Order(), name)
	if position < 0 || inv.Spec.Resources[position].Name == nil {
		return ""
	}
	return *inv.Spec.Resources[position].Name
}

// Add takes in an object that was found.
func (inv *Inventory) Add(c *Observed) {
	inv.ByID[c.Ref.ID()] = c
	if first := inv.ByName[c.Name]; first != nil && first != c {
		// An object that was replaced bears the name until it is gone.
		if inv.recorded[c.Name] != c.Ref.ID() {
			c.Name = ""
			return
		}
		first.Name = ""
	}
	inv.ByName[c.Name] = c
}

func (inv *Inventory) rename(from, to string) {
	c := inv.ByName[from]
	delete(inv.ByName, from)
	c.Name, inv.ByName[to] = to, c
}

// Put records that a resource now is the given object.
func (inv *Inventory) Put(c *Observed) {
	if old := inv.ByID[c.Ref.ID()]; old != nil {
		inv.Remove(old)
	}
	if replaced := inv.ByName[c.Name]; replaced != nil {
		replaced.Name = ""
	}
	inv.ByID[c.Ref.ID()], inv.ByName[c.Name] = c, c
}

// TakeBack gives a resource the object that it had before it became another kind, if its template asks for that
// kind again. It reports whether it did, and the render must then be repeated.
func (inv *Inventory) TakeBack(t *Desired) bool {
	if t.Existing == nil || deletion.SameKind(t.Existing.Object, t.Rendered.Object) {
		return false
	}
	for _, c := range inv.leftovers(nil) {
		if c.Name == "" && !c.Stored.Deleting && deletion.SameKind(c.Object, t.Rendered.Object) &&
			object.Annotation(c.Object, object.AnnotationResourceName) == t.Name {
			c.Name = t.Name
			inv.Put(c)
			return true
		}
	}
	return false
}

// Remove strikes out a child.
func (inv *Inventory) Remove(c *Observed) {
	delete(inv.ByID, c.Ref.ID())
	if inv.ByName[c.Name] == c {
		delete(inv.ByName, c.Name)
	}
}

// leftovers returns the children that no target accounts for, by ID.
func (inv *Inventory) leftovers(targets []*Desired) []*Observed {
	left := maps.Clone(inv.ByID)
	for _, t := range targets {
		delete(left, t.Ref.ID())
	}
	out := make([]*Observed, 0, len(left))
	for _, id := range slices.Sorted(maps.Keys(left)) {
		out = append(out, left[id])
	}
	return out
}
