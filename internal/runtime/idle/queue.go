package idle

import (
	"sync"
	"time"

	"k8s.io/client-go/util/workqueue"
	"k8s.io/utils/clock"
)

// QueueConfig describes a work queue.
type QueueConfig[K comparable] struct {
	Clock   clock.WithTicker
	Backoff workqueue.TypedRateLimiter[K]
	// Order holds the keys that wait.
	Order workqueue.Queue[K]
	// Describe names the work that a key stands for.
	Describe func(K) Work
}

// NewQueue returns client-go's rate-limiting queue. The Tracker counts each key as
// pending from when it is added, or is nearly due, until it is done.
func NewQueue[K comparable](t *Tracker, c QueueConfig[K]) workqueue.TypedRateLimitingInterface[K] {
	merging := func(order workqueue.Queue[K]) workqueue.TypedInterface[K] {
		return workqueue.NewTypedWithConfig(workqueue.TypedQueueConfig[K]{Clock: c.Clock, Queue: order})
	}
	delaying := func(q workqueue.TypedInterface[K]) workqueue.TypedDelayingInterface[K] {
		return workqueue.NewTypedDelayingQueueWithConfig(workqueue.TypedDelayingQueueConfig[K]{Clock: c.Clock, Queue: q})
	}
	config := workqueue.TypedRateLimitingQueueConfig[K]{}
	if t == nil {
		config.DelayingQueue = delaying(merging(c.Order))
	} else {
		keys := &trackedKeys[K]{QueueConfig: c, tracker: t, passes: map[K][]func(){}, delays: map[K]delay{}}
		config.DelayingQueue = delayingQueue[K]{delaying(mergingQueue[K]{merging(order[K]{c.Order, keys}), keys}), keys}
	}
	return workqueue.NewTypedRateLimitingQueueWithConfig(c.Backoff, config)
}

// trackedKeys is the state that the three layers of a tracked queue share.
type trackedKeys[K comparable] struct {
	QueueConfig[K]
	tracker *Tracker

	mu sync.Mutex
	// passes holds the functions that end a key's running pass and its queued one.
	passes map[K][]func()
	delays map[K]delay
	closed bool
}

type delay struct {
	due time.Time
	end func()
}

// order sees each key that is queued for a pass, after duplicates are merged.
type order[K comparable] struct {
	workqueue.Queue[K]
	keys *trackedKeys[K]
}

func (o order[K]) Push(key K) {
	o.Queue.Push(key)
	o.keys.mu.Lock()
	defer o.keys.mu.Unlock()
	if !o.keys.closed {
		o.keys.passes[key] = append(o.keys.passes[key], o.keys.tracker.Begin(o.keys.Describe(key)))
	}
}

// mergingQueue sees a delay end, and a pass end.
type mergingQueue[K comparable] struct {
	workqueue.TypedInterface[K]
	keys *trackedKeys[K]
}

func (q mergingQueue[K]) Add(key K) {
	q.keys.mu.Lock()
	if d, ok := q.keys.delays[key]; ok && !d.due.After(q.keys.Clock.Now()) {
		delete(q.keys.delays, key)
		defer d.end()
	}
	q.keys.mu.Unlock()
	q.TypedInterface.Add(key)
}

func (q mergingQueue[K]) Done(key K) {
	q.TypedInterface.Done(key)
	q.keys.mu.Lock()
	defer q.keys.mu.Unlock()
	if passes := q.keys.passes[key]; len(passes) > 0 {
		passes[0]()
		q.keys.passes[key] = passes[1:]
	}
}

func (q mergingQueue[K]) ShutDown() {
	q.TypedInterface.ShutDown()
	q.keys.mu.Lock()
	defer q.keys.mu.Unlock()
	q.keys.closed = true
	for _, d := range q.keys.delays {
		d.end()
	}
	for _, passes := range q.keys.passes {
		for _, end := range passes {
			end()
		}
	}
}

// delayingQueue sees a delay begin. Like client-go, it keeps a key's earliest one.
type delayingQueue[K comparable] struct {
	workqueue.TypedDelayingInterface[K]
	keys *trackedKeys[K]
}

func (q delayingQueue[K]) AddAfter(key K, wait time.Duration) {
	w := q.keys.Describe(key)
	w.What, w.due = "delayed "+w.What, q.keys.Clock.Now().Add(wait)
	q.keys.mu.Lock()
	if old, ok := q.keys.delays[key]; !q.keys.closed && (!ok || w.due.Before(old.due)) {
		q.keys.delays[key] = delay{w.due, q.keys.tracker.Begin(w)}
		if ok {
			old.end()
		}
	}
	q.keys.mu.Unlock()
	q.TypedDelayingInterface.AddAfter(key, wait)
}
