package step

import (
	"maps"
	"slices"

	"github.com/crossplane/crossplane-runtime/v2/pkg/fieldpath"
)

// A Subject is an object that steps write: a resource, or one of the two below.
type Subject struct {
	// Kind is "resource", "composite" or "environment".
	Kind string
	// Name is a resource's name.
	Name string
}

// The subjects that are not resources.
var (
	OfComposite   = Subject{Kind: "composite"}
	OfEnvironment = Subject{Kind: "environment"}
)

// OfResource returns the subject for a resource name.
func OfResource(name string) Subject { return Subject{Kind: "resource", Name: name} }

// An Origin is the part of a Composition that did something.
type Origin struct {
	// Step is empty in mode Resources.
	Step string
	// Part is the place within the step, such as a patch, if the step tells.
	Part string
}

func (o Origin) String() string {
	switch {
	case o.Step == "":
		return o.Part
	case o.Part == "":
		return "step " + o.Step
	}
	return "step " + o.Step + ": " + o.Part
}

// A Skip is a patch that wrote nothing.
type Skip struct {
	// Subject is the resource that has the patch, or else the environment.
	Subject Subject
	Origin  Origin
	// Reason holds no value of any field.
	Reason string
}

// An Explanation records where the fields of one render come from. The Program attributes to each step the
// fields that it changed. A step that can be more exact calls Wrote as it goes. The zero value is ready to
// use, for one run.
type Explanation struct {
	Skipped []Skip

	step   string
	fields map[Subject]map[string]explained
}

type explained struct {
	value  any
	origin Origin
}

// Origins returns the origin of each leaf of a subject, by field path.
func (e *Explanation) Origins(s Subject) map[string]Origin {
	out := make(map[string]Origin, len(e.fields[s]))
	for path, f := range e.fields[s] {
		out[path] = f.origin
	}
	return out
}

// Begin starts the step of that name.
func (e *Explanation) Begin(step string) { e.step = step }

// End credits the step with every change that none of its parts has claimed.
func (e *Explanation) End(state *State) {
	maps.DeleteFunc(e.fields, func(s Subject, _ map[string]explained) bool {
		return s == OfResource(s.Name) && state.Resources[s.Name] == nil
	})
	for name, r := range state.Resources {
		e.Wrote(OfResource(name), r.Object, "")
	}
	e.Wrote(OfComposite, state.Composite.Object, "")
	env, _ := state.Context[EnvironmentKey].(map[string]any)
	e.Wrote(OfEnvironment, env, "")
}

// Wrote credits a part of the present step with the leaves of obj that have
// changed, and with all those under the replaced paths, changed or not.
func (e *Explanation) Wrote(s Subject, obj Object, part string, replaced ...fieldpath.Segments) {
	before, after := e.fields[s], map[string]explained{}
	Leaves(obj, func(at fieldpath.Segments, value any) {
		path := at.String()
		f, known := before[path]
		under := func(root fieldpath.Segments) bool { return len(root) <= len(at) && slices.Equal(root, at[:len(root)]) }
		if value = comparableLeaf(value); !known || f.value != value || slices.ContainsFunc(replaced, under) {
			f = explained{value, Origin{e.step, part}}
		}
		after[path] = f
	})
	if e.fields == nil {
		e.fields = map[Subject]map[string]explained{}
	}
	e.fields[s] = after
}

// Skip records that a part of the present step wrote nothing.
func (e *Explanation) Skip(s Subject, part, reason string) {
	e.Skipped = append(e.Skipped, Skip{Subject: s, Origin: Origin{e.step, part}, Reason: reason})
}

// Leaves calls visit, in order, with each scalar and each empty object or list
// in obj. The path is valid only during the call.
func Leaves(obj Object, visit func(at fieldpath.Segments, value any)) {
	if len(obj) > 0 {
		leaves(obj, nil, visit)
	}
}

func leaves(value any, at fieldpath.Segments, visit func(fieldpath.Segments, any)) {
	object, _ := value.(map[string]any)
	list, _ := value.([]any)
	if len(object)+len(list) == 0 {
		visit(at, value)
		return
	}
	for _, name := range slices.Sorted(maps.Keys(object)) {
		leaves(object[name], append(at, fieldpath.Field(name)), visit)
	}
	for i := range uint(len(list)) {
		leaves(list[i], append(at, fieldpath.Segment{Type: fieldpath.SegmentIndex, Index: i}), visit)
	}
}

// comparableLeaf stands in for an empty object or list, which == panics on.
func comparableLeaf(value any) any {
	switch value.(type) {
	case map[string]any:
		return struct{}{}
	case []any:
		return [0]bool{}
	}
	return value
}
