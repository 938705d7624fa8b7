package loop

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/go-logr/logr"
	"github.com/pkg/errors"
	runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	v1 "github.com/tenon-dev/tenon/apis/apiextensions/v1"
	"github.com/tenon-dev/tenon/internal/core/cluster"
	"github.com/tenon-dev/tenon/internal/runtime/cache"
	"github.com/tenon-dev/tenon/internal/runtime/replica"
)

// startWait is how long Ensure waits for a new loop's watches.
const startWait = 3 * time.Second

// A Role is the kind of controller that a Runner runs for each XRD.
type Role struct {
	// Query selects the objects to reconcile.
	Query func(xrd *v1.CompositeResourceDefinition) cluster.Query
	New   Builder
}

// A Runner runs one Loop for each XRD that it is given.
type Runner struct {
	manager *cache.Manager
	role    Role
	elected <-chan struct{}
	log     logr.Logger

	mu        sync.Mutex
	closed    bool
	loops     map[string]*Loop
	listeners []workqueue.TypedRateLimitingInterface[reconcile.Request]
}

// NewRunner returns a Runner with no loops. They run no pass until elected is closed.
func NewRunner(manager *cache.Manager, role Role, elected <-chan struct{}, log logr.Logger) *Runner {
	return &Runner{manager: manager, role: role, elected: elected, log: log, loops: map[string]*Loop{}}
}

// Ensure starts the XRD's loop, or hands it the edited XRD. It returns nil only
// when the loop's watches work. Calls for one XRD must not overlap.
func (r *Runner) Ensure(ctx context.Context, xrd *v1.CompositeResourceDefinition) error {
	l, err := r.load(xrd)
	if err != nil {
		return err
	}
	// Waiting for a role that nobody has granted would keep a worker from other XRDs.
	if err := l.err(); errors.As(err, new(*cluster.Denial)) {
		return err
	}
	select {
	case <-l.started:
	case <-time.After(startWait):
	case <-ctx.Done():
	}
	return l.err()
}

// Start is Ensure without the wait for the watches.
func (r *Runner) Start(xrd *v1.CompositeResourceDefinition) error {
	_, err := r.load(xrd)
	return err
}

func (r *Runner) load(definition *v1.CompositeResourceDefinition) (*Loop, error) {
	l := r.loop(definition.GetName())
	if l != nil && l.Definition().GetUID() == definition.GetUID() &&
		l.Definition().GetGeneration() == definition.GetGeneration() {
		return l, nil
	}
	def, err := cluster.NewDefinition(definition.DeepCopy())
	if err != nil {
		return nil, err
	}
	if l != nil && r.sameWatches(l.Definition().CompositeResourceDefinition, definition) {
		l.definition.Store(def)
		l.EnqueueAll()
		return l, nil
	}
	r.Stop(definition.GetName())
	return r.start(def)
}

// sameWatches reports whether a loop can go on from one edit of an XRD to the next.
func (r *Runner) sameWatches(was, is *v1.CompositeResourceDefinition) bool {
	return was.GetUID() == is.GetUID() && r.role.Query(was) == r.role.Query(is) &&
		was.Spec.OfferClasses == is.Spec.OfferClasses
}

func (r *Runner) start(def *cluster.Definition) (*Loop, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.closed {
		return nil, errors.New("the engine is stopping")
	}
	name := def.GetName()
	l := newLoop(r.manager, r.role.Query(def.CompositeResourceDefinition), def, r.log.WithValues("xrd", name))
	l.elected = r.elected
	l.Objects = l.Watch(r.role.Query(def.CompositeResourceDefinition), func(before, after *cluster.Object) {
		l.objectChanged(before, after)
		if s := l.objects.Load(); (before == nil || after == nil) && s != nil {
			// An empty store always notifies: two handlers may record their counts in
			// the opposite order to that in which they took them.
			if occupied := s.Len() > 0; !l.occupied.Swap(occupied) || !occupied {
				r.notify(name)
			}
		}
	})
	l.objects.Store(l.Objects)
	r.loops[name] = l
	l.start(r.role.New(l), func() {
		l.occupied.Store(l.Objects.Len() > 0)
		r.notify(name)
	})
	return l, nil
}

// Stop stops the XRD's loop, if it has one, and waits for its passes to end.
func (r *Runner) Stop(xrd string) {
	r.mu.Lock()
	l := r.loops[xrd]
	delete(r.loops, xrd)
	r.mu.Unlock()
	if l != nil {
		l.stop()
	}
}

// Close stops every loop, for good.
func (r *Runner) Close() {
	r.mu.Lock()
	loops := r.loops
	r.loops, r.closed = map[string]*Loop{}, true
	r.mu.Unlock()
	for _, l := range loops {
		l.stop()
	}
}

// Occupied reports whether any object of the XRD's kind exists. That is known
// only while its loop runs.
func (r *Runner) Occupied(xrd string) (occupied, known bool) {
	l := r.loop(xrd)
	if l == nil || l.Objects.Err() != nil {
		return false, false
	}
	return l.Objects.Len() > 0, true
}

// Source enqueues an XRD's name when Occupied may have changed, or its watches
// have begun or ceased to work.
func (r *Runner) Source() source.Source {
	return source.Func(func(_ context.Context, q workqueue.TypedRateLimitingInterface[reconcile.Request]) error {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.listeners = append(r.listeners, q)
		return nil
	})
}

// Wake asks for a pass over every object of the loop for a composite kind.
func (r *Runner) Wake(composite runtimeschema.GroupKind) {
	r.mu.Lock()
	loops := slices.Collect(maps.Values(r.loops))
	r.mu.Unlock()
	for _, l := range loops {
		if l.Definition().CompositeGVK().GroupKind() == composite {
			l.EnqueueAll()
		}
	}
}

func (r *Runner) loop(xrd string) *Loop {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.loops[xrd]
}

func (r *Runner) notify(xrd string) {
	r.mu.Lock()
	listeners := r.listeners
	r.mu.Unlock()
	for _, q := range listeners {
		q.Add(reconcile.Request{NamespacedName: types.NamespacedName{Name: xrd}})
	}
}

// A Warmer is a Reconciler that gets ready on a standby.
type Warmer interface {
	// Warm opens the watches that a pass over the object would need. It must make
	// no write.
	Warm(stored *cluster.Object, reads *Reads)
}

// leading reports whether the loop may run passes.
func (l *Loop) leading() bool { return replica.Leading(l.elected) }

// standBy takes the place of a pass until the replica is elected.
func (l *Loop) standBy(stored *cluster.Object) {
	reads := &Reads{dependencies: l.dependencies, reader: stored.Key}
	if l.warmer != nil {
		l.warmer.Warm(stored, reads)
	}
	l.dependencies.keep(stored.Key, reads.made)
}

// Warm reports whether the XRD has a loop whose watches have loaded or failed,
// and which, on a standby, has looked at every object.
func (r *Runner) Warm(xrd string) bool {
	l := r.loop(xrd)
	if l == nil {
		return false
	}
	select {
	case <-l.started:
		return l.leading() || l.queue.Len() == 0
	default:
		err := l.err()
		return err != nil && !errors.Is(err, cluster.ErrLoading)
	}
}
