// Package inventory is the bookkeeping of a composite's pass: which object each
// resource is, what is to be applied to it, and what the composite records and
// reports. It makes no request.
package inventory

import (
	"context"
	"time"

	structuralschema "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	v1 "github.com/tenon-dev/tenon/apis/apiextensions/v1"
	"github.com/tenon-dev/tenon/internal/core/class"
	"github.com/tenon-dev/tenon/internal/core/cluster"
	"github.com/tenon-dev/tenon/internal/core/convert"
	"github.com/tenon-dev/tenon/internal/core/deletion"
	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/core/redact"
	"github.com/tenon-dev/tenon/internal/core/revision"
	"github.com/tenon-dev/tenon/internal/pipeline"
	"github.com/tenon-dev/tenon/internal/pipeline/step"
)

// An Inventory serves one pass over one composite. Fill in its fields as far as
// Secrets, and call Open.
type Inventory struct {
	// Draft takes the edits of the composite, and Composite shows them.
	Draft     *cluster.Draft
	Composite object.Composite
	// Claim returns the composite's claim, or nil.
	Claim func() (step.Object, error)
	// Ancestors returns the composite, and the claims and composites above it.
	Ancestors func() ([]*unstructured.Unstructured, error)
	// Rerender runs the Program for a request that is only supposed. It returns nil if the Program fails, and an
	// error only if it should be asked again.
	Rerender runFunc
	// RefusedName reports whether the server has refused the name of the object with an ID.
	RefusedName func(id string) bool
	// Unnamed holds the IDs of the objects that a preview was given without a name.
	Unnamed map[string]bool
	// Definition is the XRD.
	Definition *v1.CompositeResourceDefinition
	// Schema is the composite's, or nil if that is not known.
	Schema    *structuralschema.Structural
	Converter *convert.Converter
	ClaimKind schema.GroupVersionKind
	// Composition is as it is now, and Spec as the composite's revision has it.
	Composition *v1.Composition
	Spec        *v1.CompositionSpec
	Revision    *revision.Identity
	Program     *pipeline.Program
	// Outdated says that Spec is not the Composition's latest revision.
	Outdated bool
	// Edited says that the composite's spec may have changed since it was last applied in full.
	Edited bool
	// Protected says that the composite as a whole is protected.
	Protected bool
	// Offline says that the objects come from files. They have no past to protect, and nothing more will come.
	Offline bool
	// UnknownScope says that no XRD tells whether the composite has a namespace, so its resources need none.
	UnknownScope bool
	Secrets      *redact.Secrets

	// ByID holds what exists of the composite's resources by the object's ID,
	// and ByName by resource name.
	ByID, ByName map[string]*Observed
	// Unowned holds, by ID, the objects that turned out not to be the composite's.
	Unowned map[string]*cluster.Object
	// Manager is the field manager that applies the resources.
	Manager string

	// Holds has the resources that the last Judge kept. GraceEnds, unless it is zero, is when the first of those
	// may go.
	Holds     []Hold
	GraceEnds time.Time
	// HasProtected says that the last Plan found a protected resource, here or in a nested composite.
	HasProtected bool
	// KeepsRestored says that a resource keeps the values that it was restored with.
	KeepsRestored bool

	// recorded holds the ID last recorded for each resource name, whether or not
	// that object exists. nameByID is its reverse, as it was at Open.
	recorded, nameByID map[string]string
	order              deletion.Order
	// request is that of the last Render.
	request *step.Request
	// marks are those of the last Plan, by ID.
	marks map[string]deletion.Marks
	// inherited is what the last Plan found for the baseline's Inherited.
	inherited bool

	// baseline and removals are as the composite records them, and judgement is the last Judge's.
	baseline baseline
	// origin is the baseline as the pass found it. An edit may take several rounds to remove a resource.
	origin    baseline
	removals  map[string]deletion.Removal
	judgement *judgement
}

// Open reads the composite's record. The Inventory has no children until they are added.
func (inv *Inventory) Open() {
	inv.ByID, inv.ByName = map[string]*Observed{}, map[string]*Observed{}
	inv.Unowned = map[string]*cluster.Object{}
	inv.Manager = object.ManagerComposed(inv.Composite.GetName(), inv.Composite.GroupVersionKind().GroupKind())
	inv.recorded = RecordedNames(inv.Composite)
	// The render replaces a record that is damaged.
	inv.order, _ = deletion.Recorded(inv.Composite.Object, inv.recorded)
	inv.nameByID = make(map[string]string, len(inv.recorded))
	for name, id := range inv.recorded {
		inv.nameByID[id] = name
	}
	inv.openBaseline()
}

// Request returns what the steps may see.
func (inv *Inventory) Request(reader step.Reader) *step.Request {
	return &step.Request{
		Composite: inv.visibleComposite(), Resources: inv.observed(), Reader: reader, Schema: inv.Schema,
		Applied: inv.applied, Converter: inv.Converter,
	}
}

// Applied returns the part of a child's object that the composite last applied.
func (inv *Inventory) Applied(c *Observed) step.Object {
	return c.Stored.Owned(inv.Manager, "").Extract(c.Object)
}

// applied returns nil for a resource that has only just been renamed, and for one
// that the composite has yet to apply, as after a takeover.
func (inv *Inventory) applied(name string) step.Object {
	if c := inv.ByName[name]; c != nil {
		if applied := inv.Applied(c); len(applied) > 0 {
			return object.WithoutBookkeeping(applied)
		}
	}
	return nil
}

func (inv *Inventory) observed() map[string]step.Object {
	objects := make(map[string]step.Object, len(inv.ByName))
	for name, c := range inv.ByName {
		objects[name] = object.WithoutBookkeeping(c.Object)
	}
	return objects
}

// visibleComposite also hides that the composite's parent adopted it, which
// says nothing about the composite's own resources. It has the UID that the composite first
// had, so that a restore changes nothing that steps derive from it.
func (inv *Inventory) visibleComposite() step.Object {
	xr := object.AsRenderedFor(class.WithFormerClaim(inv.Composite.Object, inv.ClaimKind))
	if first := inv.Composite.FirstUID(); first != inv.Composite.GetUID() {
		xr = object.WithMetadata(xr, map[string]string{"uid": string(first)})
	}
	return object.WithoutAnnotations(deletion.WithoutParentAnnotations(object.WithoutBookkeeping(xr)),
		object.AnnotationAdopt, object.AnnotationAllowDataLoss)
}

// Render calls run, which is the Program's Run, and gives renamed objects their
// new names.
func (inv *Inventory) Render(ctx context.Context, run runFunc, req *step.Request) (*step.State, error) {
	inv.request = req
	state, renamed, err := deletion.Render(ctx, inv.redacting(run), req)
	if err != nil {
		return nil, err
	}
	for from, to := range renamed {
		inv.rename(from, to)
	}
	return state, nil
}

// A runFunc renders a composite, as a Program's Run does.
type runFunc = func(context.Context, *step.Request) (*step.State, error)

// redacting returns a run that tells Secrets what it reads and makes, and whose
// messages are masked accordingly.
func (inv *Inventory) redacting(run runFunc) runFunc {
	return func(ctx context.Context, req *step.Request) (*step.State, error) {
		inv.Secrets.Begin(inv.Spec, inv.Composite.Object, req.Resources)
		state, err := run(ctx, req)
		if err != nil {
			return nil, inv.Secrets.Failed(err)
		}
		inv.Secrets.Rendered(state)
		return state, nil
	}
}
