package ledger

import (
	"maps"
	"slices"
	"strings"

	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/types"

	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/pipeline/step"
)

// A Child is an existing object that is the composite's, or is about to be.
type Child[H any] struct {
	// Name is the resource name. It is empty for a second object of one name.
	Name   string
	Ref    object.Ref
	Object step.Object
	// Composes says that it is a claim or composite.
	Composes bool
	// Deleting may be known before the Object shows it.
	Deleting bool
	Handle   H

	// byPosition is set if only its place among the templates gives it its name.
	byPosition bool
}

// positionPrefix starts the resource name of an unnamed template.
const positionPrefix = "#"

// Identify names the object at a position in resourceRefs, and reports whether it
// is provably the composite's.
func (l *Ledger[H]) Identify(c *Child[H], controller types.UID, position int) (ours bool, err error) {
	c.Name, c.byPosition = l.resourceName(c, l.nameByID[c.Ref.ID()], position)
	if controller != l.Composite.GetUID() {
		return controller == "" && l.restored(c), nil
	}
	if c.Name == "" || strings.HasPrefix(c.Name, positionPrefix) && !l.Program.Legacy() {
		return false, errors.Errorf("%s has no resource name, so the pipeline cannot tell which resource it is: give it the annotation %s", c.Ref, object.AnnotationResourceName)
	}
	return true, nil
}

// resourceName tells which resource a recorded object is.
func (l *Ledger[H]) resourceName(c *Child[H], recorded string, position int) (name string, byPosition bool) {
	annotated := object.Annotation(c.Object, object.AnnotationResourceName)
	byPosition = strings.HasPrefix(recorded, positionPrefix)
	switch {
	case recorded != "" && byPosition == l.Program.Positional():
		return recorded, byPosition
	case annotated != "" && !l.Program.Positional():
		return annotated, false
	case position < len(l.Program.Order()):
		return l.Program.Order()[position], true
	case l.Program.Legacy():
		return positionPrefix + "surplus", true
	}
	return "", false
}

// restored reports whether an object without a controller is in every other
// way the one that the composite made.
func (l *Ledger[H]) restored(c *Child[H]) bool {
	return c.Name != "" && l.Composite.Resembles(c.Object) &&
		object.Annotation(c.Object, object.AnnotationResourceName) == l.AnnotatedName(c.Name)
}

// AnnotatedName returns the name that a resource's annotation carries. Where
// templates go by position, that is the template's own name, if it has one.
func (l *Ledger[H]) AnnotatedName(name string) string {
	if !l.Program.Positional() {
		return name
	}
	position := slices.Index(l.Program.Order(), name)
	if position < 0 || l.Spec.Resources[position].Name == nil {
		return ""
	}
	return *l.Spec.Resources[position].Name
}

// Add takes in an object that was found.
func (l *Ledger[H]) Add(c *Child[H]) {
	l.Children[c.Ref.ID()] = c
	if first := l.ByName[c.Name]; first != nil && first != c {
		// An object that was replaced bears the name until it is gone.
		if l.recorded[c.Name] != c.Ref.ID() {
			c.Name = ""
			return
		}
		first.Name = ""
	}
	l.ByName[c.Name] = c
}

func (l *Ledger[H]) rename(from, to string) {
	c := l.ByName[from]
	delete(l.ByName, from)
	c.Name, l.ByName[to] = to, c
}

// Put records that a resource now is the given object.
func (l *Ledger[H]) Put(c *Child[H]) {
	if old := l.Children[c.Ref.ID()]; old != nil {
		l.Remove(old)
	}
	if replaced := l.ByName[c.Name]; replaced != nil {
		replaced.Name = ""
	}
	l.Children[c.Ref.ID()], l.ByName[c.Name] = c, c
}

// Remove strikes out a child.
func (l *Ledger[H]) Remove(c *Child[H]) {
	delete(l.Children, c.Ref.ID())
	if l.ByName[c.Name] == c {
		delete(l.ByName, c.Name)
	}
}

// leftovers returns the children that no target accounts for, by ID.
func (l *Ledger[H]) leftovers(targets []*Target[H]) []*Child[H] {
	left := maps.Clone(l.Children)
	for _, t := range targets {
		delete(left, t.Ref.ID())
	}
	out := make([]*Child[H], 0, len(left))
	for _, id := range slices.Sorted(maps.Keys(left)) {
		out = append(out, left[id])
	}
	return out
}
