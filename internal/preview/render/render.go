// Package render works out what the engine would build for a claim or composite,
// and writes nothing. It runs the engine's own passes over a cluster in memory,
// until they change nothing more. What exists beforehand comes from files, from a
// cluster, or from both.
package render

import (
	"context"
	"time"

	"github.com/google/uuid"
	"k8s.io/apimachinery/pkg/runtime/schema"

	v1 "github.com/tenon-dev/tenon/apis/apiextensions/v1"
	pkgv1 "github.com/tenon-dev/tenon/apis/pkg/v1"
	"github.com/tenon-dev/tenon/internal/core/memory"
	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/core/platform"
	"github.com/tenon-dev/tenon/internal/kube/manifest"
	"github.com/tenon-dev/tenon/internal/pipeline"
	"github.com/tenon-dev/tenon/internal/pipeline/remote"
	"github.com/tenon-dev/tenon/internal/pipeline/step"
	"github.com/tenon-dev/tenon/internal/preview/kinds"
	"github.com/tenon-dev/tenon/internal/preview/launch"
	"github.com/tenon-dev/tenon/internal/xpkg"
	"github.com/tenon-dev/tenon/internal/xpkg/program"
)

// Object is a Kubernetes object, as decoded JSON.
type Object = step.Object

// Options configure a Renderer. The zero value renders from the files alone.
type Options struct {
	// Load reads a kind from a cluster. A document replaces the object of its name.
	Load Loader

	// Endpoints holds the host:port of functions' servers, by function name.
	Endpoints map[string]string
	// Programs holds the local programs to start as functions' servers, by function name.
	Programs program.Overrides
	// Launcher starts the server of a function that has none, once a step calls it.
	Launcher *launch.Launcher
	// Image, if set, says which image to start for a Function, or why none may be. Otherwise that is its package,
	// as the ImageConfigs among the documents rewrite it.
	Image func(*pkgv1.Function) (xpkg.Reference, error)
	// OnlyEndpoints keeps a Function's own annotations from naming a server to call, or saying how to start one.
	OnlyEndpoints bool
	// FunctionAnnotations are added to every Function.
	FunctionAnnotations map[string]string
	// Schemas answers functions' requests for schemas, before the documents do.
	Schemas map[schema.GroupVersionKind]Object

	// Staged has the Compositions that are in a cluster. It is true for those whose
	// rollouts stay where they are, so that each composite keeps the revision that it has.
	Staged map[string]bool

	// Redefined has the kinds whose CRDs differ from those that Load's objects were read with.
	Redefined map[schema.GroupKind]bool

	// Explain fills in each composite's Explanation.
	Explain bool
	// Forecast fills in each composite's Forecasts.
	Forecast bool
	// FirstPass renders once, so that steps see only what existed beforehand.
	FirstPass bool
	// Repeatable gives templates a fixed clock and seeded random values, so that
	// the same input renders the same. Otherwise they get what the engine's get.
	Repeatable bool
	// Strict refuses an input with a field that its kind does not have, as
	// kubectl does. Otherwise the field is dropped with a warning.
	Strict bool
	// SkipValidation leaves it to a real server to refuse objects. They are
	// still pruned and defaulted.
	SkipValidation bool
}

// A Renderer compiles each Composition once, and is safe for concurrent use.
type Renderer struct {
	options   Options
	cluster   *kinds.Cluster
	pool      *remote.Pool
	functions *pipeline.Functions

	// given holds the documents that are no definitions, and uids their UIDs, by ID.
	given map[schema.GroupKind][]Object
	uids  map[string]string

	// These are made once they are needed.
	listings  onceEach[schema.GroupVersionKind, *listing]
	histories onceEach[string, history]
	programs  onceEach[string, *pipeline.Program] // By revision.
	started   onceEach[string, bool]              // By function.
	revisions once[[]v1.CompositionRevision]
	policies  once[platform.Set]
}

// New returns a Renderer for some documents. Close it after use.
func New(cluster *kinds.Cluster, o Options) *Renderer {
	r := &Renderer{options: o, cluster: cluster, given: map[schema.GroupKind][]Object{}}
	var given []Object
	for _, doc := range cluster.Others {
		given = append(given, r.asStored(doc.Object.Object))
	}
	r.uids = uidsOf(nil, given)
	for _, obj := range given {
		gk := object.RefTo(obj).GVK().GroupKind()
		r.given[gk] = append(r.given[gk], r.asExisting(obj, r.uids, func(obj Object) {
			identify(obj, uuid.NameSpaceURL, memory.Epoch.Format(time.RFC3339))
		}))
	}
	r.connect()
	return r
}

// Close drops the connections to functions.
func (r *Renderer) Close() { r.pool.Close() }

// An Input is a claim or composite, with what is true for its render alone.
// Resources go by path: the resource name, after those of the nested composites
// above it, as in network/vpc. Nothing in an Input is changed.
type Input struct {
	// Object keeps its UID and its references, if it has them. One without a UID
	// gets the same one every time, and so do its resources.
	Object Object

	// Objects exist beside the Renderer's, and replace those of the same names.
	Objects []Object
	// Observed holds resources that exist, whether or not their composite has
	// them on record, by path.
	Observed map[string]Object
	// Report returns the fields that a provider adds to a resource, or nil.
	Report func(path string, resource Object) Object
	// AssumeReady gives Ready=True to each resource that has no such condition.
	AssumeReady bool
	// ConnectionDetails holds the data of resources' connection Secrets, by path.
	ConnectionDetails map[string]map[string][]byte
	// Context is what the first step of the top composite starts with.
	Context map[string]any
	// Probe varies the render, to show what depends on something.
	Probe Probe
}

// Render returns the tree of a claim or composite. The error is that of
// Composite.Failure; the tree is there even then, with whatever could be rendered.
// Its objects may share memory with each other and with the documents.
func (r *Renderer) Render(ctx context.Context, in Input) (*Composite, error) {
	for ownNames := map[string]bool{}; ; {
		t := r.newTree(ctx, in, ownNames)
		if c := t.render(ctx); !t.findOwnNames(c) {
			hide(&t.allSecrets, c)
			return c, c.Failure()
		}
	}
}

// Inputs returns the documents that are claims or composites, but for those that
// are part of another one's tree.
func (r *Renderer) Inputs() []manifest.Document {
	claims := map[string]bool{}
	for _, doc := range r.cluster.Others {
		claims[object.RefTo(r.asStored(doc.Object.Object)).ID()] = true
	}
	var inputs []manifest.Document
	for _, doc := range r.cluster.Others {
		obj := doc.Object.Object
		claim, bound := object.RefAt(obj, "spec", object.FieldClaimRef)
		composed := object.Annotation(obj, object.AnnotationResourceName) != ""
		if r.Composes(doc.Object.GroupVersionKind().GroupKind()) && !composed && (!bound || !claims[claim.ID()]) {
			inputs = append(inputs, doc)
		}
	}
	return inputs
}

// Composes reports whether a kind is that of claims or composites.
func (r *Renderer) Composes(gk schema.GroupKind) bool {
	if xrd := r.cluster.Definition(gk); xrd != nil {
		return isClaim(xrd.Value, gk) || gk == xrd.Value.CompositeGVK().GroupKind()
	}
	return r.hasCompositionFor(gk)
}

func isClaim(xrd *v1.CompositeResourceDefinition, gk schema.GroupKind) bool {
	return xrd.OffersClaim() && xrd.ClaimGVK().GroupKind() == gk
}
