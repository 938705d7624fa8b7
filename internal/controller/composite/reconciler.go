// Package composite runs the pass of package core/composite over the composites of each XRD.
package composite

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"sync"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/types"

	v1 "github.com/tenon-dev/tenon/apis/apiextensions/v1"
	"github.com/tenon-dev/tenon/internal/core/cluster"
	core "github.com/tenon-dev/tenon/internal/core/composite"
	"github.com/tenon-dev/tenon/internal/core/connection"
	"github.com/tenon-dev/tenon/internal/core/health"
	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/core/platform"
	"github.com/tenon-dev/tenon/internal/core/rbac/rule"
	"github.com/tenon-dev/tenon/internal/runtime/cache"
	"github.com/tenon-dev/tenon/internal/runtime/loop"
	"github.com/tenon-dev/tenon/internal/runtime/status"
)

// Role returns the composite controller of an XRD.
func Role(pl *platform.Platform, reporter status.Reporter) loop.Role {
	return loop.Role{Query: cluster.Composites, New: func(l *loop.Loop) loop.Reconciler {
		r := &reconciler{loop: l, platform: pl, reporter: reporter}
		if xrd := l.Definition().CompositeResourceDefinition; xrd.OffersClaim() {
			l.Follow(cluster.Claims(xrd), &cache.Handler{Changed: r.claimChanged, StateChanged: func() {}})
		}
		if l.Share().First() {
			// The consent controller reads this. A standby then need not list it after a failover.
			l.Follow(cluster.AwaitingConsent(l.Definition().CompositeGVK()), cache.OnAny(func() {}))
		}
		return r
	}}
}

// claimChanged wakes the composites that a claim has left behind.
func (r *reconciler) claimChanged(before, after *cluster.Object) {
	if after != nil {
		return
	}
	for _, xr := range r.loop.Objects.Linked(before.Key.String()) {
		if !xr.Deleting {
			r.loop.Enqueue(xr.Key)
		}
	}
}

type reconciler struct {
	loop     *loop.Loop
	platform *platform.Platform
	reporter status.Reporter
	// memories holds a *core.Memory for each composite that has something in it, by key.
	memories sync.Map
}

func (r *reconciler) Reconcile(ctx context.Context, stored *cluster.Object, reads *loop.Reads) (loop.Result, error) {
	env := &core.Env{
		Cluster: reads, Platform: r.platform, Clock: r.loop.Clock(), Def: r.loop.Definition(),
		Composites: r.loop.Objects, Memory: &core.Memory{},
	}
	if known, ok := r.memories.Load(stored.Key); ok {
		env.Memory, _ = known.(*core.Memory)
	}
	reads.ControlsNothing = sync.OnceValue(func() bool {
		// A resource is recorded in the spec before it is created.
		xr := r.decode(stored)
		return xr.GetGeneration() == 1 && len(xr.ResourceRefs()) == 0
	})
	result, err := core.Reconcile(ctx, env, stored)
	result.After = cmp.Or(result.After, env.Memory.ShrinksIn(env.Clock.Now()))
	if env.Memory.Empty() {
		r.Forget(ctx, stored.Key)
	} else {
		r.memories.Store(stored.Key, env.Memory)
	}
	r.reportDenials(ctx, reads, stored, result)
	return r.reporter.Finish(ctx, result.Result, err)
}

func (r *reconciler) Forget(_ context.Context, key types.NamespacedName) { r.memories.Delete(key) }

// Warm implements loop.Warmer.
func (r *reconciler) Warm(stored *cluster.Object, reads *loop.Reads) {
	xr := r.decode(stored)
	for _, ref := range xr.ResourceRefs() {
		if ref.Name != "" {
			_, _ = reads.Store(cluster.Composed(ref.GVK())) // Only the watch matters.
		}
	}
	if xr.MayHavePublished() {
		connection.Warm(reads)
	}
}

func (r *reconciler) decode(stored *cluster.Object) object.Composite {
	modern := r.loop.Definition().EffectiveScope() != v1.ScopeLegacyCluster
	return object.Composite{Unstructured: stored.Decode(), Modern: modern}
}

// denials returns the permissions that the pass was denied, and those to add.
func denials(o *core.Result) (denied, needed rule.Set) {
	note := func(err error) {
		if d, ok := errors.AsType[*cluster.Denial](err); ok && !cluster.Lifted(d) {
			if denied == nil {
				denied, needed = rule.Set{}, rule.Set{}
			}
			denied[d.Permission] = true
			maps.Copy(needed, d.Needed)
		}
	}
	note(o.Err)
	for _, t := range o.Resources {
		note(t.Err)
	}
	return denied, needed
}

// reportDenials tells the Composition what its own check cannot foresee: kinds
// that are computed, and permissions that were taken away. That check narrows
// the rules to what is missing, and clears them once they are granted.
func (r *reconciler) reportDenials(ctx context.Context, reads *loop.Reads, xr *cluster.Object, out *core.Result) {
	denied, needed := denials(out)
	if len(denied) == 0 || out.Incomplete {
		return
	}
	store, err := reads.Store(cluster.Compositions())
	if err != nil {
		return // The pass is repeated once the watch works.
	}
	xr = cmp.Or(r.loop.Objects.Get(xr.Key), xr) // The pass may have chosen its Composition.
	stored := store.Get(types.NamespacedName{Name: r.decode(xr).Choice().Composition})
	if stored == nil {
		return
	}
	comp := stored.Decode()
	conditions := object.ConditionsOf(comp.Object)
	if c := conditions.Get(rule.TypePermitted); c.Status == object.False && c.ObservedGeneration == comp.GetGeneration() {
		known := rule.Advised(c.Message)
		if len(denied.Without(known.Rules())) == 0 {
			return
		}
		maps.Copy(needed, known)
	}
	missing := object.Condition{
		Type: rule.TypePermitted, Status: object.False, Reason: rule.ReasonMissing, Message: rule.Missing(needed),
	}
	conditions = conditions.With(r.loop.Clock().Now(), missing.At(comp.GetGeneration()))
	object.Set(comp.Object, health.WithSummary(conditions).Value(), "status", object.FieldConditions)
	// A denied composite tries again, and so repeats this if it fails.
	if _, err := store.Update(ctx, comp, "status"); err != nil && !cluster.IsTransient(err) {
		logr.FromContextOrDiscard(ctx).Info("Cannot report missing permissions",
			"composition", comp.GetName(), "error", err.Error())
	}
}
