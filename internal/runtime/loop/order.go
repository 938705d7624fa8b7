package loop

import (
	"container/list"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/tenon-dev/tenon/internal/runtime/cache"
)

const (
	// urgentRun is how many changed objects get a pass before one object of a resync does.
	urgentRun = 3
	// resyncWorkers bounds the passes of a resync that run at once, for writingResync after one of them has
	// written. More would only wait in the API server, where a user's request cannot overtake them.
	resyncWorkers = 2
	writingResync = time.Second
	// A pass counts against resyncWorkers for its first resyncPatience only, so that slow functions
	// and slow webhooks do not hold up the rest.
	resyncPatience = 100 * time.Millisecond
	// loadingPace spaces out the passes of a resync while a kind is being listed. Otherwise they
	// take the CPU from the list, and then from the writes that waited for it.
	loadingPace = 5 * time.Millisecond
)

// A fairOrder lets namespaces take turns, so that a backlog in one delays the others by
// only one pass in each turn. Objects that changed go before those of a resync, without
// starving them.
type fairOrder struct {
	tenantOf   func(types.NamespacedName) string
	now        func() time.Time
	precedence *cache.Precedence
	// loading reports whether any kind is being listed.
	loading func() bool
	// changed signals that the delay may have ended.
	changed chan struct{}

	mu sync.Mutex
	// resyncOnly holds the keys that have only been asked for by a resync.
	resyncOnly     map[types.NamespacedName]bool
	places         map[types.NamespacedName]place
	urgent, resync roundRobin
	run            int
	// resyncing holds when the running passes of a resync began.
	resyncing map[types.NamespacedName]time.Time
	// resyncBegan and resyncWrote are when a pass of a resync last did so.
	resyncBegan, resyncWrote time.Time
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
	o.signal()
}

// Touch implements workqueue.Queue: a key that is waiting was added again.
func (o *fairOrder) Touch(key types.NamespacedName) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if at := o.places[key]; at.class == &o.resync && !o.resyncOnly[key] {
		o.resync.remove(at.tenantQueue, at.element)
		o.places[key] = o.urgent.push(at.tenantQueue.tenant, key)
		o.signal()
	}
}

func (o *fairOrder) signal() {
	select {
	case o.changed <- struct{}{}:
	default:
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

// delay reports whether keys are waiting, and is positive if none of them may have a pass yet.
func (o *fairOrder) delay() (delay time.Duration, waiting bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.urgent.turns.Len() > 0 {
		return 0, true
	}
	return o.resyncDelay(), o.resync.turns.Len() > 0
}

func (o *fairOrder) resyncDelay() time.Duration {
	now := o.now()
	recent := 0
	for _, began := range o.resyncing {
		if now.Sub(began) < resyncPatience {
			recent++
		}
	}
	if recent >= resyncWorkers && now.Sub(o.resyncWrote) < writingResync {
		return resyncPatience
	}
	if o.loading() {
		return max(o.precedence.Remaining(now), o.resyncBegan.Add(loadingPace).Sub(now))
	}
	return o.precedence.Remaining(now)
}

// noteWrite takes note that a key's running pass has written.
func (o *fairOrder) noteWrite(key types.NamespacedName) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if _, ofResync := o.resyncing[key]; ofResync {
		o.resyncWrote = o.now()
	}
}

func (o *fairOrder) finish(key types.NamespacedName) {
	o.mu.Lock()
	defer o.mu.Unlock()
	delete(o.resyncing, key)
	o.signal()
}

// Pop implements workqueue.Queue.
func (o *fairOrder) Pop() types.NamespacedName {
	o.mu.Lock()
	defer o.mu.Unlock()
	var key types.NamespacedName
	if o.run++; o.urgent.turns.Len() == 0 || o.run > urgentRun && o.resync.turns.Len() > 0 && o.resyncDelay() <= 0 {
		key, o.run, o.resyncBegan = o.resync.pop(), 0, o.now()
		o.resyncing[key] = o.resyncBegan
	} else {
		key = o.urgent.pop()
	}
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
