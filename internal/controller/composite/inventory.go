package composite

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/pkg/errors"

	"github.com/tenon-dev/tenon/internal/class"
	"github.com/tenon-dev/tenon/internal/compose/step"
	"github.com/tenon-dev/tenon/internal/controller/removal"
	"github.com/tenon-dev/tenon/internal/lifecycle"
	"github.com/tenon-dev/tenon/internal/live"
	"github.com/tenon-dev/tenon/internal/resource"
)

// errLookAgain says that the inventory has grown since the last render.
var errLookAgain = errors.New("found an object that the render did not see")

// A child is an existing object that is the composite's, or is about to be.
type child struct {
	// name is the resource name. It is empty for a second object of one name.
	name string
	// byPosition is set if only its place among the templates gives it its name.
	byPosition bool
	ref        resource.Ref
	store      *live.Store
	stored     *live.Object
	object     step.Object
}

// The inventory is what exists of the composite's resources.
type inventory struct {
	children map[string]*child // By the object's ID.
	byName   map[string]*child
	// recorded holds the ID last recorded for each resource name, whether or
	// not that object exists.
	recorded map[string]string
	order    lifecycle.Order
	// strangers holds, by ID, the objects that turned out not to be ours.
	strangers map[string]*live.Object
	searched  map[*live.Store]bool
}

// observe loads the objects that resourceRefs names, and keeps those that are
// provably the composite's.
func (p *pass) observe(ctx context.Context) error {
	inv := &inventory{
		children: map[string]*child{}, byName: map[string]*child{}, recorded: p.recordedNames(),
		strangers: map[string]*live.Object{}, searched: map[*live.Store]bool{},
	}
	p.inventory = inv
	// The render replaces a record that is damaged.
	inv.order, _ = lifecycle.Recorded(p.xr.Object, inv.recorded)
	nameByID := map[string]string{}
	for name, id := range inv.recorded {
		nameByID[id] = name
	}

	var failure error
	for position, ref := range p.xr.ResourceRefs() {
		c, err := p.load(ctx, ref)
		if err != nil && (failure == nil || isPending(failure)) {
			// Go on, so that every kind's watch starts at once.
			failure = errors.Wrapf(err, "cannot read %s", ref)
		}
		if c == nil || inv.children[c.ref.ID()] != nil {
			continue
		}
		recordedName := nameByID[c.ref.ID()]
		c.name, c.byPosition = p.resourceName(c, recordedName, position)
		switch {
		case c.stored.Controller == p.xr.GetUID():
			if c.name == "" || strings.HasPrefix(c.name, positionPrefix) && !p.program.Legacy() {
				return errors.Errorf("%s has no resource name, so the pipeline cannot tell which resource it is: give it the annotation %s", c.ref, resource.AnnotationResourceName)
			}
			inv.add(c)
		case p.restored(c):
			inv.add(c)
		default:
			inv.strangers[c.ref.ID()] = c.stored
		}
	}
	return failure
}

// recordedNames returns the ID last recorded for each resource name.
func (p *pass) recordedNames() map[string]string {
	var recorded map[string]string
	// Without the annotation, each object's own annotation names it.
	_ = json.Unmarshal([]byte(resource.Annotation(p.xr.Object, resource.AnnotationResources)), &recorded)
	return recorded
}

// load returns nil if there is no such object.
func (p *pass) load(ctx context.Context, ref resource.Ref) (*child, error) {
	found, err := removal.Find(ctx, p.reads, ref, true)
	if found == nil {
		return nil, err
	}
	return newChild(found), nil
}

func newChild(found *removal.Found) *child {
	return &child{ref: found.Ref, store: found.Store, stored: found.Stored, object: found.Stored.Decode().Object}
}

// positionPrefix starts the resource name of an unnamed template.
const positionPrefix = "#"

// resourceName tells which resource a recorded object is.
func (p *pass) resourceName(c *child, recorded string, position int) (name string, byPosition bool) {
	annotated := resource.Annotation(c.object, resource.AnnotationResourceName)
	byPosition = strings.HasPrefix(recorded, positionPrefix)
	switch {
	case recorded != "" && byPosition == p.program.Positional():
		return recorded, byPosition
	case annotated != "" && !p.program.Positional():
		return annotated, false
	case position < len(p.program.Order()):
		return p.program.Order()[position], true
	case p.program.Legacy():
		return positionPrefix + "surplus", true
	}
	return "", false
}

// restored reports whether an object has no controller, but is in every other
// way the one that the composite made.
func (p *pass) restored(c *child) bool {
	return c.stored.Controller == "" && c.name != "" && p.xr.Resembles(c.object) &&
		resource.Annotation(c.object, resource.AnnotationResourceName) == p.annotatedName(c.name)
}

// annotatedName returns the name that a resource's annotation carries. Where
// templates go by position, that is the template's own name, if it has one.
func (p *pass) annotatedName(name string) string {
	if !p.program.Positional() {
		return name
	}
	position := slices.Index(p.program.Order(), name)
	if position < 0 || p.revision.Spec.Resources[position].Name == nil {
		return ""
	}
	return *p.revision.Spec.Resources[position].Name
}

// search finds the objects of one kind that the composite controls but that
// resourceRefs has lost, as it does when the composite is replaced.
func (p *pass) search(store *live.Store, state *step.State) (found bool) {
	inv := p.inventory
	if inv.searched[store] {
		return false
	}
	inv.searched[store] = true
	known := map[string]bool{}
	for _, c := range inv.children {
		known[string(c.stored.UID)] = true
	}
	home := p.xr.GetNamespace()
	lost := slices.DeleteFunc(store.Linked(string(p.xr.GetUID())), func(o *live.Object) bool { return o.Deleting || known[string(o.UID)] })
	slices.SortFunc(lost, func(a, b *live.Object) int { return strings.Compare(a.Key.String(), b.Key.String()) })
	for _, stored := range lost {
		object := stored.Decode().Object
		name := resource.Annotation(object, resource.AnnotationResourceName)
		// Anyone can give an object of their own an owner reference, so it must
		// also be where the Composition would put it.
		desired := state.Resources[name]
		if desired != nil && !p.program.Positional() && (stored.Key.Namespace == "" || stored.Key.Namespace == cmp.Or(home, resource.KeyOf(desired.Object).Namespace)) {
			inv.add(&child{name: name, ref: resource.RefTo(object), store: store, stored: stored, object: object})
			found = true
		}
	}
	return found
}

func (inv *inventory) add(c *child) {
	inv.children[c.ref.ID()] = c
	if first := inv.byName[c.name]; first != nil && first != c {
		// An object that was replaced bears the name until it is gone.
		if inv.recorded[c.name] != c.ref.ID() {
			c.name = ""
			return
		}
		first.name = ""
	}
	inv.byName[c.name] = c
}

func (inv *inventory) rename(from, to string) {
	c := inv.byName[from]
	delete(inv.byName, from)
	c.name, inv.byName[to] = to, c
}

// put records that a resource now is the given object.
func (inv *inventory) put(c *child) {
	if old := inv.children[c.ref.ID()]; old != nil {
		inv.remove(old)
	}
	if replaced := inv.byName[c.name]; replaced != nil {
		replaced.name = ""
	}
	inv.children[c.ref.ID()], inv.byName[c.name] = c, c
}

func (inv *inventory) remove(c *child) {
	delete(inv.children, c.ref.ID())
	if inv.byName[c.name] == c {
		delete(inv.byName, c.name)
	}
}

// leftovers returns the children that no target accounts for, by ID.
func (inv *inventory) leftovers(targets []*target) []*child {
	left := maps.Clone(inv.children)
	for _, t := range targets {
		delete(left, t.ref.ID())
	}
	out := make([]*child, 0, len(left))
	for _, id := range slices.Sorted(maps.Keys(left)) {
		out = append(out, left[id])
	}
	return out
}

// request returns what the steps may see: the objects without the engine's own
// notes, which a patch could otherwise copy to where they mislead.
func (p *pass) request() *step.Request {
	req := &step.Request{
		Composite: p.visibleComposite(),
		Resources: make(map[string]step.Object, len(p.inventory.byName)),
		Reader:    p.reader,
	}
	for name, c := range p.inventory.byName {
		req.Resources[name] = resource.WithoutNotes(c.object)
		p.secrets.note(c.object)
	}
	return req
}

// visibleComposite also hides that the composite's parent adopted it, which
// says nothing about the composite's own resources.
func (p *pass) visibleComposite() step.Object {
	xr := class.WithFormerClaim(p.xr.Object, p.def.ClaimGVK())
	return resource.WithoutAnnotations(lifecycle.Visible(resource.WithoutNotes(xr)), resource.AnnotationAdopt)
}
