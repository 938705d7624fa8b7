// Package claim binds each claim to a composite, keeps the two in step, and
// tells the claim's author how the composite is doing.
package claim

import (
	"context"
	"strings"
	"time"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/record"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenon-dev/tenon/internal/controller/classes"
	"github.com/tenon-dev/tenon/internal/controller/policy"
	"github.com/tenon-dev/tenon/internal/core/class"
	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/core/selection"
	"github.com/tenon-dev/tenon/internal/runtime/cache"
	"github.com/tenon-dev/tenon/internal/runtime/loop"
)

// Event reasons.
const (
	eventBind      = "BindCompositeResource"
	eventPropagate = "PropagateConnectionSecret"
	eventDelete    = "DeleteCompositeResource"
	eventRelease   = "ReleaseCompositeResource"
	eventCompose   = "ComposeResources"
)

// Role returns the claim controller of an XRD.
func Role(library *selection.ProgramCache, policies *policy.Registry, server client.Reader, events record.EventRecorder) loop.Role {
	return loop.Role{Query: loop.Claims, New: func(l *loop.Loop) loop.Reconciler {
		r := &reconciler{loop: l, library: library, policies: policies, server: server, events: events}
		r.composites = l.Watch(loop.Composites(l.Definition().CompositeResourceDefinition), r.compositeChanged)
		if l.Definition().Spec.OfferClasses {
			r.classes = classes.NewDirectory(l, server)
		}
		return r
	}}
}

type reconciler struct {
	loop       *loop.Loop
	composites *cache.Store
	library    *selection.ProgramCache
	policies   *policy.Registry
	server     client.Reader
	events     record.EventRecorder
	// classes is nil unless the XRD offers them.
	classes *classes.Directory
}

// compositeChanged wakes the claim that the composite names, and the claims
// that name the composite.
func (r *reconciler) compositeChanged(before, after *cache.Object) {
	for _, xr := range []*cache.Object{before, after} {
		if xr == nil {
			continue
		}
		if namespace, name, bound := strings.Cut(xr.Link, "/"); bound {
			r.loop.Enqueue(types.NamespacedName{Namespace: namespace, Name: name})
		}
		for _, claim := range r.loop.Objects.Linked(xr.Key.Name) {
			r.loop.Enqueue(claim.Key)
		}
	}
}

// A pass is one reconciliation of one claim.
type pass struct {
	*reconciler
	def   *loop.Definition
	reads *loop.Reads
	claim *cache.Draft
	wrote bool

	// The bound composite. Both are unset until it exists.
	stored *cache.Object
	xr     object.Composite

	decoded struct {
		from *cache.Object
		xr   object.Composite
	}
	// away is the composite that the claim names, while another shard has it.
	away *cache.Object

	// class is zero for a claim without one.
	class class.Choice
	// compliance is zero unless the claim violates a policy.
	compliance object.Condition
}

func (r *reconciler) Forget(key types.NamespacedName) {
	if r.classes != nil {
		r.classes.Decided(key)
	}
}

func (r *reconciler) Reconcile(ctx context.Context, stored *cache.Object, reads *loop.Reads) (loop.Result, error) {
	// While the XRD changes version, every composite seems to be gone. This loop
	// is about to be replaced.
	if moved := (*cache.NotServedError)(nil); errors.As(r.composites.Err(), &moved) && moved.Alternative != "" {
		return loop.Result{}, loop.ErrStale
	}
	p := &pass{reconciler: r, def: r.loop.Definition(), reads: reads, claim: r.loop.Objects.Edit(stored)}
	var after time.Duration
	settled, err := p.settle(ctx)
	switch {
	case !settled || err != nil:
	case meta.IsPaused(p.claim):
		err = p.pause(ctx)
	case stored.Deleting:
		err = p.reportFailure(ctx, eventDelete, p.finalize(ctx))
	default:
		if after, err = p.awaitRestore(ctx); after == 0 {
			err = p.serve(ctx)
		}
	}
	if errors.Is(err, cache.ErrLoading) {
		err = nil
	}
	return loop.Result{Wrote: p.wrote, After: after}, err
}

// pause changes nothing, but for putting back a finalizer that a replace has
// dropped: without it, deleting the claim would leave its composite behind.
func (p *pass) pause(ctx context.Context) error {
	if !p.claim.Stored.Deleting && len(p.bound()) > 0 {
		p.claim.SetFinalizer(object.FinalizerClaim, true)
	}
	if err := p.save(ctx); err != nil {
		return err
	}
	return p.setConditions(ctx, object.Paused())
}

func (p *pass) serve(ctx context.Context) error {
	if err := p.bind(ctx); err != nil {
		// A refused edit must not keep rotated credentials from the application.
		// Should that fail too, it is tried again with the rest.
		if !loop.IsTransient(err) && p.hasComposite() && !class.Released(p.xr.Object) {
			_, _ = p.propagateSecret(ctx)
		}
		return p.reportFailure(ctx, eventBind, err)
	}
	// The composite's next report wakes the claim. Until then the claim's
	// status stands, and its observedGeneration shows what it describes.
	if !p.stored.Deleting && object.ConditionsOf(p.xr.Object).Get(object.TypeSynced).ObservedGeneration != p.xr.GetGeneration() {
		p.reads.Incomplete()
		return nil
	}
	secret, err := p.propagateSecret(ctx)
	if loop.IsTransient(err) || errors.Is(err, cache.ErrLoading) {
		return err
	}
	if reportErr := p.report(ctx, secret, err); reportErr != nil {
		return reportErr
	}
	return err
}

func (p *pass) save(ctx context.Context) error {
	wrote, err := p.claim.Save(ctx)
	p.wrote = p.wrote || wrote
	return errors.Wrap(loop.StaleIfGone(err), "cannot update the claim")
}

func (p *pass) setComposite(stored *cache.Object) {
	p.stored, p.xr = stored, p.decode(stored)
}

// decode remembers the last composite, which is nearly always the next.
func (p *pass) decode(stored *cache.Object) object.Composite {
	if p.decoded.from != stored {
		p.decoded.from, p.decoded.xr = stored, object.Composite{Unstructured: stored.Decode()}
	}
	return p.decoded.xr
}
