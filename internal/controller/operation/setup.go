// Package operation runs the controllers of Operations, CronOperations, WatchOperations, Actions and ActionRuns.
package operation

import (
	"cmp"
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/google/uuid"
	extv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	v1 "github.com/tenon-dev/tenon/apis/apiextensions/v1"
	ops "github.com/tenon-dev/tenon/apis/ops/v1alpha1"
	pkgv1 "github.com/tenon-dev/tenon/apis/pkg/v1"
	"github.com/tenon-dev/tenon/internal/core/cluster"
	"github.com/tenon-dev/tenon/internal/core/operation"
	"github.com/tenon-dev/tenon/internal/core/platform"
	"github.com/tenon-dev/tenon/internal/pipeline"
	"github.com/tenon-dev/tenon/internal/runtime/cache"
	"github.com/tenon-dev/tenon/internal/runtime/loop"
	"github.com/tenon-dev/tenon/internal/runtime/status"
)

const (
	// stopGrace is how long a try may go on once the engine is stopping. One that is cut short has failed for good.
	stopGrace = 3 * time.Second
	// schemaLag lets a change of a CRD reach the schemas that Graphs are checked against.
	schemaLag = 200 * time.Millisecond
)

var (
	cronOperations  = cluster.Query{GVK: ops.CronOperationGVK}
	watchOperations = cluster.Query{GVK: ops.WatchOperationGVK}
)

// Queries are those that the controllers watch for as long as they run.
var Queries = []cluster.Query{
	operation.Operations, operation.Actions, operation.ActionRuns, operation.PublishedActions, cronOperations,
	watchOperations,
}

// Controllers do nothing until Setup.
type Controllers struct {
	status.Reporter
	runner *operation.Runner
	// actions is the loop over Actions, once it runs.
	actions atomic.Pointer[loop.Loop]

	// running is held for reading by each pass that may call a function.
	running sync.RWMutex
	drained bool
}

// Drain waits for the tries in progress, and lets no more begin. Call it before the connections to functions close.
func (c *Controllers) Drain() {
	c.running.Lock()
	defer c.running.Unlock()
	c.drained = true
}

// Setup adds the controllers to the manager.
func (c *Controllers) Setup(
	ctx context.Context, mgr manager.Manager, watches *cache.Manager, fns *pipeline.Functions, pl *platform.Platform,
	reporter status.Reporter,
) error {
	c.Reporter, c.runner = reporter, &operation.Runner{
		Clock: watches.Clock, Functions: fns, Platform: pl, Holder: uuid.NewString(),
		CheckFunction: functions{mgr.GetClient()}.check,
	}
	add := func(q cluster.Query, build loop.Builder) error {
		return loop.Add(mgr, watches, q, mgr.GetLogger().WithName("operation").WithValues("kind", q.GVK.Kind), build)
	}
	return cmp.Or(
		add(operation.Operations, c.runs),
		add(operation.ActionRuns, c.runs),
		add(operation.Actions, c.checks),
		add(cronOperations, c.crons),
		add(watchOperations, c.watches),
		cache.OnChange(ctx, mgr.GetCache(), &pkgv1.Function{}, func(_, _ *pkgv1.Function) { c.recheck() }),
		cache.OnChange(ctx, mgr.GetCache(), &pkgv1.FunctionRevision{}, func(_, _ *pkgv1.FunctionRevision) { c.recheck() }),
		cache.OnChange(ctx, mgr.GetCache(), &v1.CompositeResourceDefinition{},
			func(_, _ *v1.CompositeResourceDefinition) { c.recheck() }),
		cache.OnChange(ctx, mgr.GetCache(), &extv1.CustomResourceDefinition{},
			func(_, _ *extv1.CustomResourceDefinition) { time.AfterFunc(schemaLag, c.recheck) }))
}

// A reconciler is a loop.Reconciler made of a pass of package core.
type reconciler struct {
	status.Reporter
	pass   func(ctx context.Context, stored *cluster.Object, reads *loop.Reads) (cluster.Result, error)
	forget func(key types.NamespacedName)
}

func (r reconciler) Reconcile(ctx context.Context, stored *cluster.Object, reads *loop.Reads) (loop.Result, error) {
	result, err := r.pass(ctx, stored, reads)
	return r.Finish(ctx, result, err)
}

func (r reconciler) Forget(_ context.Context, key types.NamespacedName) {
	if r.forget != nil {
		r.forget(key)
	}
}

// runs serves Operations, or ActionRuns.
func (c *Controllers) runs(l *loop.Loop) loop.Reconciler {
	pass := func(ctx context.Context, stored *cluster.Object, reads *loop.Reads) (cluster.Result, error) {
		// A pass must not keep its worker while it waits for Drain, which waits for passes that need one.
		if !c.running.TryRLock() {
			return cluster.Result{}, nil
		}
		defer c.running.RUnlock()
		if c.drained {
			return cluster.Result{}, nil
		}
		ctx, cancel := withGrace(ctx)
		defer cancel()
		result, err := c.runner.Run(ctx, loaded{reads, ctx}, l.Objects, stored)
		return result.Result, err
	}
	return reconciler{c.Reporter, pass, c.runner.Forget}
}

// withGrace returns a context that is cancelled stopGrace after ctx ends.
func withGrace(ctx context.Context) (context.Context, func()) {
	longer, cancel := context.WithCancel(context.WithoutCancel(ctx))
	stop := context.AfterFunc(ctx, func() { time.AfterFunc(stopGrace, cancel) })
	deadline, ok := ctx.Deadline()
	if !ok {
		return longer, func() { stop(); cancel() }
	}
	longer, cancelDeadline := context.WithDeadline(longer, deadline)
	return longer, func() { stop(); cancelDeadline(); cancel() }
}

func (c *Controllers) checks(l *loop.Loop) loop.Reconciler {
	c.actions.Store(l)
	pass := func(ctx context.Context, stored *cluster.Object, reads *loop.Reads) (cluster.Result, error) {
		published, publishErr := operation.Publish(ctx, loaded{reads, ctx}, stored)
		result, err := c.runner.CheckAction(ctx, l.Objects, stored)
		result.Wrote = result.Wrote || published
		return result, cmp.Or(err, publishErr)
	}
	return reconciler{Reporter: c.Reporter, pass: pass}
}

// recheck has every Action checked again.
func (c *Controllers) recheck() {
	if l := c.actions.Load(); l != nil {
		l.EnqueueAll()
	}
}

func (c *Controllers) crons(l *loop.Loop) loop.Reconciler {
	passOf := parents(l, ops.CronOperationGVK.Kind)
	pass := func(ctx context.Context, stored *cluster.Object, _ *loop.Reads) (cluster.Result, error) {
		return operation.Cron(ctx, passOf(stored))
	}
	return reconciler{Reporter: c.Reporter, pass: pass}
}

func (c *Controllers) watches(l *loop.Loop) loop.Reconciler {
	passOf, memories := parents(l, ops.WatchOperationGVK.Kind), &sync.Map{}
	pass := func(ctx context.Context, stored *cluster.Object, reads *loop.Reads) (cluster.Result, error) {
		known, _ := memories.LoadOrStore(stored.Key, &operation.WatchMemory{})
		memory, _ := known.(*operation.WatchMemory)
		return operation.Watch(ctx, passOf(stored), reads, memory)
	}
	return reconciler{c.Reporter, pass, func(key types.NamespacedName) { memories.Delete(key) }}
}

// parents has a loop's objects woken by their Operations, and returns a function that prepares a pass.
func parents(l *loop.Loop, kind string) func(*cluster.Object) operation.ParentPass {
	children := l.Watch(operation.Operations, func(before, after *cluster.Object) {
		child := &unstructured.Unstructured{Object: cmp.Or(after, before).Metadata()}
		if owner := metav1.GetControllerOfNoCopy(child); owner != nil && owner.Kind == kind {
			l.Enqueue(types.NamespacedName{Name: owner.Name})
		}
	})
	return func(stored *cluster.Object) operation.ParentPass {
		return operation.ParentPass{Now: l.Clock().Now(), Store: l.Objects, Children: children, Stored: stored}
	}
}
