package loop

import (
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/tenon-dev/tenon/internal/runtime/cache"
	"github.com/tenon-dev/tenon/internal/runtime/idle"
)

// ControllerOptions puts a controller-runtime controller on the engine's clock and idle
// Tracker. controller-runtime's priority queue takes neither, so an engine that was given
// one of them uses client-go's queue instead.
func ControllerOptions(watches *cache.Manager, o controller.Options) controller.Options {
	if watches.Idle == nil && watches.Clock == (clock.RealClock{}) {
		return o
	}
	started := watches.Idle.Begin(idle.Work{What: "starting a controller"})
	o.NewQueue = func(name string, backoff workqueue.TypedRateLimiter[reconcile.Request]) requestQueue {
		return startingQueue{idle.NewQueue(watches.Idle, idle.QueueConfig[reconcile.Request]{
			Clock: watches.Clock, Backoff: backoff, Order: workqueue.DefaultQueue[reconcile.Request](),
			Describe: func(r reconcile.Request) idle.Work { return idle.Work{What: name + " pass", Key: r.NamespacedName} },
		}), started}
	}
	return o
}

type requestQueue = workqueue.TypedRateLimitingInterface[reconcile.Request]

// A startingQueue tells when a controller has started: its workers ask for a key only
// once its informers have synced.
type startingQueue struct {
	requestQueue
	started func()
}

func (q startingQueue) Get() (reconcile.Request, bool) {
	q.started()
	return q.requestQueue.Get()
}

// Requests lists a kind from the cache, and returns a request for each object that matches.
func Requests[T client.Object](
	ctx context.Context, cached client.Reader, list client.ObjectList, matches func(T) bool, options ...client.ListOption,
) []reconcile.Request {
	if err := cached.List(ctx, list, append(options, client.UnsafeDisableDeepCopy)...); err != nil {
		log.FromContext(ctx).Error(err, "Cannot list the objects that a change concerns", "type", fmt.Sprintf("%T", list))
	}
	var requests []reconcile.Request
	_ = meta.EachListItem(list, func(item runtime.Object) error { // The function never fails.
		if o, ok := item.(T); ok && matches(o) {
			requests = append(requests, reconcile.Request{NamespacedName: client.ObjectKeyFromObject(o)})
		}
		return nil
	})
	return requests
}
