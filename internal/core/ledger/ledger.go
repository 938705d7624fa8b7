// Package ledger is the bookkeeping of a composite: which object each resource
// is, what is applied to it, and what the composite records and reports. It does
// no I/O. The composite controller keeps a ledger against an API server and
// package render keeps one against memory, so a preview decides as the engine does.
//
// The type parameter H is what the keeper holds on to for each object.
package ledger

import (
	"context"

	structuralschema "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	v1 "github.com/tenon-dev/tenon/apis/apiextensions/v1"
	"github.com/tenon-dev/tenon/internal/core/class"
	"github.com/tenon-dev/tenon/internal/core/deletion"
	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/core/redact"
	"github.com/tenon-dev/tenon/internal/pipeline"
	"github.com/tenon-dev/tenon/internal/pipeline/step"
)

// A World is where a composite and its objects are kept.
type World[H any] interface {
	// Set edits the composite. A nil value removes the field.
	Set(value any, path ...string)
	// OwnedAbove reports whether the composite's claim or parent sets a field of it.
	OwnedAbove(path ...string) bool
	// Claim returns the composite's claim, or nil.
	Claim(ctx context.Context) (step.Object, error)
	// Visible returns an object without the engine's own notes, which a patch
	// could otherwise copy to where they mislead.
	Visible(obj step.Object) step.Object
	// Usable reports whether a recorded name is worth trying again.
	Usable(ctx context.Context, ref object.Ref) (bool, error)
	// Occupant returns the object that is where a target is to be, or nil, and the
	// UID of its controller.
	Occupant(ctx context.Context, t *Target[H]) (*Child[H], types.UID, error)
	// Applied returns the part of a child's object that the composite last applied.
	Applied(c *Child[H]) step.Object
	// LostPolicy reports whether the composite has applied a target's object, but
	// does not own its deletion policy.
	LostPolicy(t *Target[H]) bool
}

// A Ledger serves one pass over one composite. Fill in its fields as far as
// Secrets, and call Open.
type Ledger[H any] struct {
	World     World[H]
	Composite object.Composite
	// Schema is the composite's, or nil if that is not known.
	Schema    *structuralschema.Structural
	ClaimKind schema.GroupVersionKind
	Spec      *v1.CompositionSpec
	Program   *pipeline.Program
	// Outdated says that Spec is not the Composition's latest revision.
	Outdated bool
	Secrets  *redact.Secrets

	// Children holds what exists of the composite's resources by the object's ID,
	// and ByName by resource name.
	Children, ByName map[string]*Child[H]
	// Unnamed holds the IDs of the children that came without a name, and got one from the keeper.
	Unnamed map[string]bool

	// recorded holds the ID last recorded for each resource name, whether or not
	// that object exists. nameByID is its reverse, as it was at Open.
	recorded, nameByID map[string]string
	order              deletion.Order
	// request is that of the last Render.
	request *step.Request
}

// Open reads the composite's record. The ledger has no children until they are added.
func (l *Ledger[H]) Open() {
	l.Children, l.ByName = map[string]*Child[H]{}, map[string]*Child[H]{}
	l.Unnamed = map[string]bool{}
	l.recorded = RecordedNames(l.Composite)
	// The render replaces a record that is damaged.
	l.order, _ = deletion.Recorded(l.Composite.Object, l.recorded)
	l.nameByID = make(map[string]string, len(l.recorded))
	for name, id := range l.recorded {
		l.nameByID[id] = name
	}
}

// Request returns what the steps may see.
func (l *Ledger[H]) Request(reader step.Reader) *step.Request {
	return &step.Request{Composite: l.visibleComposite(), Resources: l.observed(), Reader: reader, Schema: l.Schema, Applied: l.applied}
}

// applied returns nil for a resource that has only just been renamed, and for one
// that the composite has yet to apply, as after a takeover.
func (l *Ledger[H]) applied(name string) step.Object {
	if c := l.ByName[name]; c != nil {
		if applied := l.World.Applied(c); len(applied) > 0 {
			return l.World.Visible(applied)
		}
	}
	return nil
}

func (l *Ledger[H]) observed() map[string]step.Object {
	objects := make(map[string]step.Object, len(l.ByName))
	for name, c := range l.ByName {
		objects[name] = l.World.Visible(c.Object)
	}
	return objects
}

// visibleComposite also hides that the composite's parent adopted it, which
// says nothing about the composite's own resources.
func (l *Ledger[H]) visibleComposite() step.Object {
	xr := class.WithFormerClaim(l.Composite.Object, l.ClaimKind)
	return object.WithoutAnnotations(deletion.Visible(l.World.Visible(xr)), object.AnnotationAdopt)
}

// Render calls run, which is the Program's Run, and gives renamed objects their
// new names.
func (l *Ledger[H]) Render(ctx context.Context, run func(context.Context, *step.Request) (*step.State, error), req *step.Request) (*step.State, error) {
	l.request = req
	state, renamed, err := deletion.Render(ctx, l.redacting(run), req)
	if err != nil {
		return nil, err
	}
	for from, to := range renamed {
		l.rename(from, to)
	}
	if l.Outdated {
		observed := req.Resources
		if len(renamed) > 0 {
			observed = l.observed()
		}
		deletion.KeepProtection(state, observed)
	}
	return state, nil
}
