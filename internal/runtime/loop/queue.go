package loop

import (
	"container/list"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/workqueue"

	"github.com/tenon-dev/tenon/internal/runtime/cache"
	"github.com/tenon-dev/tenon/internal/runtime/idle"
)

// urgentRun is how many changed objects get a pass before one object of a resync does.
const urgentRun = 3

// A queue holds the objects that wait for a pass. client-go's merges, delays and
// retries them; this adds the order.
type queue struct {
	workqueue.TypedRateLimitingInterface[types.NamespacedName]
	order *fairOrder
}

func newQueue(watches *cache.Manager, kind schema.GroupKind, tenantOf func(types.NamespacedName) string) queue {
	order := &fairOrder{tenantOf: tenantOf}
	return queue{idle.NewQueue(watches.Idle, idle.QueueConfig[types.NamespacedName]{
		Clock: watches.Clock, Order: order, Backoff: Backoff[types.NamespacedName](50 * time.Millisecond),
		Describe: func(key types.NamespacedName) idle.Work { return idle.Work{What: "pass", Kind: kind, Key: key} },
	}), order}
}

// Backoff returns delays that start at first, and double up to MaxRetryDelay.
func Backoff[K comparable](first time.Duration) workqueue.TypedRateLimiter[K] {
	return workqueue.NewTypedItemExponentialFailureRateLimiter[K](first, MaxRetryDelay)
}

// add queues an object that has changed or, without urgent, one of a resync.
func (q queue) add(key types.NamespacedName, urgent bool) {
	q.order.request(key, urgent)
	q.Add(key)
}

// A fairOrder lets namespaces take turns, so that a backlog in one delays the others by
// only one pass in each turn. Objects that changed go before those of a resync, without
// starving them.
type fairOrder struct {
	tenantOf func(types.NamespacedName) string

	mu sync.Mutex
	// resyncOnly holds the keys that have only been asked for by a resync.
	resyncOnly     map[types.NamespacedName]bool
	places         map[types.NamespacedName]place
	urgent, resync roundRobin
	run            int
}

type place struct {
	class       *roundRobin
	tenantQueue *tenantQueue
	element     *list.Element
}

func (o *fairOrder) request(key types.NamespacedName, urgent bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.resyncOnly == nil {
		o.resyncOnly = map[types.NamespacedName]bool{}
	}
	if resyncOnly, asked := o.resyncOnly[key]; !asked || resyncOnly {
		o.resyncOnly[key] = !urgent
	}
}

// Push implements workqueue.Queue. A retry was never requested, and is urgent.
func (o *fairOrder) Push(key types.NamespacedName) {
	tenant := o.tenantOf(key)
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.places == nil {
		o.places = map[types.NamespacedName]place{}
	}
	if o.resyncOnly[key] {
		o.places[key] = o.resync.push(tenant, key)
	} else {
		o.places[key] = o.urgent.push(tenant, key)
	}
}

// Touch implements workqueue.Queue: a key that is waiting was added again.
func (o *fairOrder) Touch(key types.NamespacedName) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if at := o.places[key]; at.class == &o.resync && !o.resyncOnly[key] {
		o.resync.remove(at.tenantQueue, at.element)
		o.places[key] = o.urgent.push(at.tenantQueue.tenant, key)
	}
}

// Len implements workqueue.Queue.
func (o *fairOrder) Len() int {
	o.mu.Lock()
	defer o.mu.Unlock()
	return len(o.places)
}

// advance puts a key that waits for a resync first in its namespace's queue.
func (o *fairOrder) advance(key types.NamespacedName) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if at := o.places[key]; at.class == &o.resync {
		at.tenantQueue.keys.MoveToFront(at.element)
	}
}

// onlyResyncWaits reports whether keys are waiting, and all of them for a resync.
func (o *fairOrder) onlyResyncWaits() bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.urgent.turns.Len() == 0 && o.resync.turns.Len() > 0
}

// Pop implements workqueue.Queue.
func (o *fairOrder) Pop() types.NamespacedName {
	o.mu.Lock()
	defer o.mu.Unlock()
	from := &o.urgent
	if o.run++; o.urgent.turns.Len() == 0 || o.run > urgentRun && o.resync.turns.Len() > 0 {
		from, o.run = &o.resync, 0
	}
	key := from.pop()
	delete(o.places, key)
	delete(o.resyncOnly, key)
	// A map keeps the size of its largest backlog.
	if len(o.places) == 0 && len(o.resyncOnly) == 0 {
		o.places, o.resyncOnly = nil, nil
	}
	return key
}

// A roundRobin serves one key from each tenant's queue in turn.
type roundRobin struct {
	turns  list.List // Of *tenantQueue.
	queues map[string]*tenantQueue
}

type tenantQueue struct {
	tenant string
	turn   *list.Element
	keys   list.List
}

func (r *roundRobin) push(tenant string, key types.NamespacedName) place {
	l := r.queues[tenant]
	if l == nil {
		if r.queues == nil {
			r.queues = map[string]*tenantQueue{}
		}
		l = &tenantQueue{tenant: tenant}
		l.turn, r.queues[tenant] = r.turns.PushBack(l), l
	}
	return place{r, l, l.keys.PushBack(key)}
}

func (r *roundRobin) pop() types.NamespacedName {
	l, _ := r.turns.Front().Value.(*tenantQueue)
	key, _ := l.keys.Front().Value.(types.NamespacedName)
	r.turns.MoveToBack(l.turn)
	r.remove(l, l.keys.Front())
	return key
}

func (r *roundRobin) remove(l *tenantQueue, key *list.Element) {
	if l.keys.Remove(key); l.keys.Len() == 0 {
		r.turns.Remove(l.turn)
		delete(r.queues, l.tenant)
	}
}
