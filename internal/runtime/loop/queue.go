package loop

import (
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/workqueue"

	"github.com/tenon-dev/tenon/internal/runtime/cache"
	"github.com/tenon-dev/tenon/internal/runtime/idle"
)

// A queue holds the objects that wait for a pass. client-go's merges, delays and
// retries them; this adds the order.
type queue struct {
	workqueue.TypedRateLimitingInterface[types.NamespacedName]
	order *fairOrder
}

func newQueue(watches *cache.Manager, kind schema.GroupKind, tenantOf func(types.NamespacedName) string) queue {
	order := &fairOrder{
		tenantOf: tenantOf, now: time.Now, precedence: &watches.Precedence, loading: watches.Loading,
		changed: make(chan struct{}, 1), resyncing: map[types.NamespacedName]time.Time{},
	}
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

// next waits until a key may have its pass. Only one goroutine may call it.
func (q queue) next() (key types.NamespacedName, shutdown bool) {
	for !q.ShuttingDown() {
		delay, waiting := q.order.delay()
		if waiting && delay <= 0 {
			break
		}
		var due <-chan time.Time
		if waiting {
			due = time.After(delay)
		}
		select {
		case <-q.order.changed:
		case <-due:
		}
	}
	return q.Get()
}

// ShutDown also ends a wait in next.
func (q queue) ShutDown() {
	q.TypedRateLimitingInterface.ShutDown()
	q.order.signal()
}

// done ends a key's pass.
func (q queue) done(key types.NamespacedName) {
	q.order.finish(key)
	q.Done(key)
}
