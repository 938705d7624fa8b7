package render

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/pkg/errors"

	"github.com/tenon-dev/tenon/internal/compose/step"
	"github.com/tenon-dev/tenon/internal/lifecycle"
	"github.com/tenon-dev/tenon/internal/resource"
)

// positionPrefix starts the resource name of an unnamed template.
const positionPrefix = "#"

// A child is an existing object that is the composite's.
type child struct {
	name string
	// byPosition is set if only its place among the templates gives it its name.
	byPosition bool
	ref        resource.Ref
	object     Object
}

// observe finds the objects that resourceRefs names and that are provably the
// composite's, and then those that the Input says are.
func (p *pass) observe(ctx context.Context) error {
	p.children, p.byName = map[string]*child{}, map[string]*child{}
	// Without the annotation, each object's own annotation names it.
	_ = json.Unmarshal([]byte(resource.Annotation(p.xr.Object, resource.AnnotationResources)), &p.recorded)
	p.order, _ = lifecycle.Recorded(p.xr.Object, p.recorded) // The render replaces a record that is damaged.
	nameByID := map[string]string{}
	for name, id := range p.recorded {
		nameByID[id] = name
	}
	for position, ref := range p.xr.ResourceRefs() {
		obj, err := p.get(ctx, ref)
		if err != nil {
			return errors.Wrapf(err, "cannot read %s", ref)
		}
		if obj == nil {
			continue
		}
		c := &child{ref: ref, object: obj}
		c.name, c.byPosition = p.resourceName(obj, nameByID[ref.ID()], position)
		if p.controls(obj) && (c.name == "" || strings.HasPrefix(c.name, positionPrefix) && !p.program.Legacy()) {
			return errors.Errorf("%s has no resource name, so the pipeline cannot tell which resource it is: give it the annotation %s", ref, resource.AnnotationResourceName)
		}
		if p.controls(obj) || p.restored(c) {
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
		named := resource.Annotation(obj, resource.AnnotationResourceName) == name || state.Resources[name] != nil || state.Withheld[name] != ""
		nested := strings.Contains(name, "/") && !named
		if !ours || nested || p.byName[name] != nil {
			continue
		}
		obj = resource.WithMetadata(obj, map[string]string{
			"name":      cmp.Or(resource.KeyOf(obj).Name, p.derivedName(name, obj)),
			"namespace": cmp.Or(resource.KeyOf(obj).Namespace, p.xr.GetNamespace()),
		})
		obj = p.identified(p.asStored(obj))
		ref := resource.RefTo(obj)
		if _, handled := p.written[ref.ID()]; handled || p.children[ref.ID()] != nil {
			continue // It has since been pruned or renamed.
		}
		p.given[ref.ID()] = obj
		p.add(&child{name: name, ref: ref, object: obj})
		added = true
	}
	return added
}

func (p *pass) add(c *child) {
	p.children[c.ref.ID()] = c
	p.paths[c.ref.ID()] = p.prefix + c.name
	// An object that was replaced bears the name until it is gone.
	if p.byName[c.name] == nil || p.recorded[c.name] == c.ref.ID() {
		p.byName[c.name] = c
	}
}

func (p *pass) controls(obj Object) bool { return controllerOf(obj)["uid"] == string(p.xr.GetUID()) }

// restored reports whether an object has no controller, but is in every other
// way the one that the composite made.
func (p *pass) restored(c *child) bool {
	return controllerOf(c.object) == nil && c.name != "" && p.xr.Resembles(c.object) &&
		resource.Annotation(c.object, resource.AnnotationResourceName) == p.annotatedName(c.name)
}

// resourceName tells which resource a recorded object is.
func (p *pass) resourceName(obj Object, recorded string, position int) (name string, byPosition bool) {
	annotated := resource.Annotation(obj, resource.AnnotationResourceName)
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

// annotatedName returns the name that a resource's annotation carries. Where
// templates go by position, that is the template's own name, if it has one.
func (p *pass) annotatedName(name string) string {
	if !p.program.Positional() {
		return name
	}
	position := slices.Index(p.program.Order(), name)
	if position < 0 || p.recipe.spec.Resources[position].Name == nil {
		return ""
	}
	return *p.recipe.spec.Resources[position].Name
}

// leftovers returns the children that no target accounts for, by ID.
func (p *pass) leftovers(targets []*target) []*child {
	left := maps.Clone(p.children)
	for _, t := range targets {
		delete(left, t.ref.ID())
	}
	var out []*child
	for _, id := range slices.Sorted(maps.Keys(left)) {
		out = append(out, left[id])
	}
	return out
}

// record notes on the composite the targets, and the children yet to be pruned.
func (p *pass) record(state *step.State, targets []*target) error {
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
	for _, c := range p.leftovers(targets) {
		refs = append(refs, c.ref)
		if _, used := names[c.name]; !used && p.byName[c.name] == c {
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
	encoded, err := json.Marshal(names)
	if err != nil {
		return errors.Wrap(err, "cannot encode the resource names")
	}
	p.recorded = names
	resource.Set(p.xr.Object, values, p.xr.Path(resource.FieldResourceRefs)...)
	resource.Set(p.xr.Object, string(encoded), "metadata", "annotations", resource.AnnotationResources)
	return p.recordOrder(state, targets)
}

// remove takes a child out of the inventory, and out of the tree's sight.
func (p *pass) remove(c *child) {
	p.delete(c.ref)
	delete(p.children, c.ref.ID())
	if p.byName[c.name] == c {
		delete(p.byName, c.name)
	}
}

// observed returns the children as steps see them, by resource name.
func (p *pass) observed() map[string]Object {
	objects := make(map[string]Object, len(p.byName))
	for name, c := range p.byName {
		objects[name] = p.disguised(visible(c.object))
		p.secrets.note(c.object)
	}
	return objects
}
