package render

import (
	"context"
	"time"

	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	v1 "github.com/tenon-dev/tenon/apis/apiextensions/v1"
	"github.com/tenon-dev/tenon/internal/core/cluster"
	"github.com/tenon-dev/tenon/internal/core/memory"
	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/core/platform"
	"github.com/tenon-dev/tenon/internal/core/redact"
	"github.com/tenon-dev/tenon/internal/core/selection"
)

const (
	// maxObjects bounds one tree, which nesting could otherwise multiply without end.
	maxObjects = 20000
	// A tree gets spareRounds, and roundsPerResource more for each resource, since each
	// may wait for a status that the one before it causes.
	spareRounds       = 10
	roundsPerResource = 2
)

// A tree is one call of Render. It stands in for the engine's queues: it runs the pass
// of each claim and composite, parents first, until none of them changes anything.
type tree struct {
	*Renderer
	input    Input
	memory   *memory.Cluster
	platform *platform.Platform

	// given holds the Input's objects, by ID, and unnamed the IDs of those that came without a name.
	given   map[string]Object
	unnamed map[string]bool
	// ownNames holds the observed paths whose slash is part of a resource's name.
	ownNames map[string]bool
	// implied holds a definition for each kind that has a Composition and no XRD.
	implied map[schema.GroupKind]*v1.CompositeResourceDefinition
	// ownPolicies are the Renderer's and the Input's.
	ownPolicies once[platform.Set]

	// claims and composites hold what is kept between passes, by UID.
	claims     map[types.UID]*claimNode
	composites map[types.UID]*compositeNode
	// resources counts those that the current round has met.
	resources int
	// allSecrets holds the Secrets that any composite of the tree has seen.
	allSecrets redact.Secrets
}

func (r *Renderer) newTree(ctx context.Context, in Input, ownNames map[string]bool) *tree {
	t := &tree{
		Renderer: r, input: in, ownNames: ownNames, allSecrets: redact.Secrets{Placeholder: Random},
		given: map[string]Object{}, unnamed: map[string]bool{},
		implied: map[schema.GroupKind]*v1.CompositeResourceDefinition{},
		claims:  map[types.UID]*claimNode{}, composites: map[types.UID]*compositeNode{},
	}
	t.memory = memory.New(base{r, ctx}, admission{t})
	t.platform = platform.New(definitions{t}, selection.Selector{Source: compositions{r}, Verb: "add"})
	return t
}

func (t *tree) render(ctx context.Context) *Composite {
	root := t.asStored(t.input.Object)
	ref := object.RefTo(root)
	if kind := ref.GVK().GroupKind(); !t.Composes(kind) {
		return &Composite{Err: errors.Errorf(
			"no XRD defines %s as a claim or composite, and no Composition is for it: add the XRD", kind)}
	}
	unknown, err := t.admit(root, t.options.Strict)
	if err != nil {
		return &Composite{Err: err}
	}
	t.putInput(root)
	c := t.converge(ctx, ref)
	for _, path := range unknown {
		c.warn("%s is dropped, because kind %s has no such field", path, ref.Kind)
	}
	return c
}

// converge visits the whole tree until that changes nothing.
func (t *tree) converge(ctx context.Context, root object.Ref) *Composite {
	for rounds := 1; ; rounds++ {
		before := t.memory.Changes()
		t.resources = 0
		c := t.visit(ctx, root, "")
		if err := t.stopped(ctx); err != nil {
			c.Err = err
			return c
		}
		// A Composition that never settles has been warned of by its own pass.
		if t.memory.Changes() == before || t.options.FirstPass || rounds >= spareRounds+roundsPerResource*t.resources {
			return c
		}
	}
}

// stopped says why no more passes are run.
func (t *tree) stopped(ctx context.Context) error {
	if t.resources > maxObjects {
		return errors.Errorf("the tree is above the limit of %d objects", maxObjects)
	}
	return errors.WithStack(ctx.Err())
}

// visit runs the passes of a claim or composite, and of those beneath it. prefix starts
// the paths of its resources.
func (t *tree) visit(ctx context.Context, ref object.Ref, prefix string) *Composite {
	def, err := t.definitionOf(ref)
	switch {
	case err != nil:
		return &Composite{Err: err}
	case isClaim(def.CompositeResourceDefinition, ref.GVK().GroupKind()):
		return t.visitClaim(ctx, def, ref, prefix)
	}
	return t.visitComposite(ctx, def, ref, prefix)
}

// original returns an object as it was before the render, or nil.
func (t *tree) original(ctx context.Context, ref object.Ref) Object {
	if obj, ok := t.given[ref.ID()]; ok {
		return obj
	}
	record, _ := base{t.Renderer, ctx}.Find(cluster.Query{GVK: ref.GVK()}, ref.Key()) // A pass has read this kind.
	return record.At(ref.GVK())
}

// current returns an object as it now is, or nil.
func (t *tree) current(gvk schema.GroupVersionKind, key types.NamespacedName) Object {
	obj, _ := t.memory.Document(object.NewRef(gvk, key)) // A pass has read this kind.
	return obj
}

// fixedClock is the time at which a pass runs.
type fixedClock time.Time

func (c fixedClock) Now() time.Time                  { return time.Time(c) }
func (c fixedClock) Since(t time.Time) time.Duration { return c.Now().Sub(t) }
