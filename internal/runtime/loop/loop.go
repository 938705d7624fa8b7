// Package loop starts and stops the controllers of each XRD at run time, and
// wakes an object when anything that its last pass read has changed.
package loop

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/clock"

	"github.com/tenon-dev/tenon/internal/core/cluster"
	"github.com/tenon-dev/tenon/internal/core/shard"
	"github.com/tenon-dev/tenon/internal/runtime/cache"
	"github.com/tenon-dev/tenon/internal/runtime/idle"
)

// A Reconciler brings the objects of one kind to their desired state.
type Reconciler interface {
	// Reconcile runs one pass. An error is retried with backoff.
	Reconcile(ctx context.Context, stored *cluster.Object, reads *Reads) (Result, error)
	// Forget drops what is remembered of an object that is gone.
	Forget(ctx context.Context, key types.NamespacedName)
}

// A Result is the outcome of a pass. One that wrote counts against the object's write rate.
// The Events and the counts are left to status.Reporter.
type Result = cluster.Result

// A Builder returns the Reconciler of a loop that has not started yet.
type Builder func(*Loop) Reconciler

// A Loop is the running controller of one kind.
type Loop struct {
	// Objects holds every object of the kind.
	Objects *cache.Store

	manager      *cache.Manager
	kind         schema.GroupKind
	log          logr.Logger
	definition   atomic.Pointer[cluster.Definition]
	queue        queue
	dependencies *dependencies
	throttle     throttle
	memoryWaits  memoryWaits
	occupied     atomic.Bool
	// objects is Objects, for the handlers that may run before that is set.
	objects atomic.Pointer[cache.Store]

	// elected, unless nil, is closed once passes may run. Until then the loop
	// only keeps its watches loaded.
	elected <-chan struct{}
	warmer  Warmer

	removed removedObjects
	cleaner OrphanCleaner

	stores   []*cache.Store
	releases []func()
	beside   []func() // Each starts a loop that ends with this one.
	// changed signals that a store has begun or ceased to work. The receiver calls the
	// function once it has acted on that.
	changed chan func()
	cancel  func()
	running sync.WaitGroup
	started chan struct{}
}

func (l *Loop) objectChanged(before, after *cluster.Object) {
	l.noteRemoval(before, after)
	if cluster.Requested(before, after) {
		l.manager.Precedence.Begin(time.Now())
	}
	l.EnqueueFor(before, after, cmp.Or(after, before).Key)
}

// Beside adds the controller of another kind, which has no Definition and runs
// for as long as this one. It is for use while the Reconciler is being built.
func (l *Loop) Beside(q cluster.Query, build Builder) *Loop {
	other := newFixedLoop(l.manager, q, l.log.WithValues("kind", q.GVK.Kind))
	other.elected = l.elected
	l.beside = append(l.beside, func() { other.start(build(other), func() {}) })
	l.releases = append(l.releases, other.stop)
	return other
}

// Follow is like Watch, but the loop does not wait for the query to load.
func (l *Loop) Follow(q cluster.Query, handler *cache.Handler) *cache.Store {
	store, release := l.manager.Subscribe(q, handler)
	l.releases = append(l.releases, release)
	return store
}

// Definition returns the XRD as it is now.
func (l *Loop) Definition() *cluster.Definition { return l.definition.Load() }

// Enqueue asks for a pass over an object.
func (l *Loop) Enqueue(key types.NamespacedName) { l.queue.add(key, true) }

// EnqueueFor is Enqueue for a change of the object, or of another. The composites that a rollout moves
// are queued as a resync, so that a large wave does not hold up a user's edit.
func (l *Loop) EnqueueFor(before, after *cluster.Object, keys ...types.NamespacedName) {
	urgent := !cluster.FollowedRevision(before, after)
	for _, key := range keys {
		l.queue.add(key, urgent)
	}
}

// GiveWay waits while a user's change has precedence. It is for a pass that writes to many objects.
func (l *Loop) GiveWay() { time.Sleep(l.manager.Precedence.Remaining(time.Now())) }

// Share returns the part of the claims and composites that this replica serves.
func (l *Loop) Share() shard.Share { return l.manager.Share }

// Watch follows a query for the life of the loop, which does not run until it
// has loaded. It is for use while the Reconciler is being built.
func (l *Loop) Watch(q cluster.Query, changed func(before, after *cluster.Object)) *cache.Store {
	store := l.Follow(q, &cache.Handler{Changed: changed, StateChanged: l.stateChanged})
	l.stores = append(l.stores, store)
	return store
}

func (l *Loop) stateChanged() {
	handled := l.Busy("resync", types.NamespacedName{})
	select {
	case l.changed <- handled:
	default:
		handled()
	}
}

// Busy has the engine count as not idle until done is called, for work outside a pass.
func (l *Loop) Busy(what string, key types.NamespacedName) (done func()) {
	return l.manager.Idle.Begin(idle.Work{What: what, Kind: l.kind, Key: key})
}

// Clock returns the engine's clock.
func (l *Loop) Clock() clock.WithTickerAndDelayedExecution { return l.manager.Clock }

func newLoop(manager *cache.Manager, q cluster.Query, def *cluster.Definition, log logr.Logger) *Loop {
	l := &Loop{manager: manager, kind: q.GVK.GroupKind(), log: log}
	l.changed, l.started = make(chan func(), 1), make(chan struct{})
	l.definition.Store(def)
	l.queue = newQueue(manager, l.kind, l.tenantOf)
	l.dependencies = &dependencies{
		manager: manager, wake: l.wake, resume: l.resume,
		watches: map[cluster.Query]*watch{}, byReader: map[types.NamespacedName][]dependency{},
	}
	return l
}

func (l *Loop) tenantOf(key types.NamespacedName) string {
	if s := l.objects.Load(); s != nil && key.Namespace == "" {
		if o := s.Get(key); o != nil {
			return o.Tenant
		}
	}
	return key.Namespace
}

// EnqueueAll asks for a pass over everything, behind the objects that changed.
func (l *Loop) EnqueueAll() { l.resync(l.Objects.List()) }

// resync queues objects behind those that have changed. It begins with the most recently
// changed, since after a restart or a failover those are the ones that were not reconciled.
func (l *Loop) resync(objects []*cluster.Object) {
	slices.SortFunc(objects, cache.Recency)
	for _, o := range objects {
		l.queue.add(o.Key, false)
	}
}

// wake asks for passes over the readers of something that changed. Many readers are
// queued as a resync, so that they do not hold up an object that has itself changed.
func (l *Loop) wake(readers []types.NamespacedName) {
	if len(readers) <= maxUrgentFanOut {
		for _, key := range readers {
			l.Enqueue(key)
		}
		return
	}
	l.resync(l.newestFirst(readers))
}

// resume wakes the readers of a watch that has loaded or failed. They have had one pass
// already and waited since, so they go before the rest of a resync.
func (l *Loop) resume(readers []types.NamespacedName) {
	l.wake(readers)
	for _, o := range slices.Backward(l.newestFirst(readers)) {
		l.queue.order.advance(o.Key)
	}
}

func (l *Loop) newestFirst(keys []types.NamespacedName) []*cluster.Object {
	var objects []*cluster.Object
	for _, key := range keys {
		if o := l.Objects.Get(key); o != nil {
			objects = append(objects, o)
		}
	}
	slices.SortFunc(objects, cache.Recency)
	return objects
}

// err says why the loop's own watches do not work.
func (l *Loop) err() error {
	for _, s := range l.stores {
		if err := s.Err(); err != nil {
			return err
		}
	}
	return nil
}

func (l *Loop) start(r Reconciler, loaded func()) {
	l.warmer, _ = r.(Warmer)
	l.cleaner, _ = r.(OrphanCleaner)
	r = l.measure(r)
	ctx, cancel := context.WithCancel(logr.NewContext(context.Background(), l.log))
	l.cancel = cancel
	for _, start := range l.beside {
		start()
	}
	handled := l.Busy("resync", types.NamespacedName{})
	l.running.Go(func() {
		dispatch := sync.OnceFunc(func() {
			close(l.started)
			l.running.Go(func() { l.dispatch(ctx, r) })
		})
		for elected := l.elected; ; {
			if l.leading() {
				elected = nil
			}
			if l.err() == nil {
				l.EnqueueAll()
				dispatch()
			}
			loaded()
			handled()
			select {
			case <-ctx.Done():
				return
			case handled = <-l.changed:
			case <-elected:
			}
		}
	})
}

func (l *Loop) stop() {
	l.cancel()
	l.queue.ShutDown()
	l.running.Wait()
	l.dependencies.close()
	for _, release := range l.releases {
		release()
	}
	select {
	case handled := <-l.changed:
		handled()
	default:
	}
}
