package loop

import (
	"context"
	"runtime/debug"
	"time"

	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/types"

	"github.com/tenon-dev/tenon/internal/core/budget"
	"github.com/tenon-dev/tenon/internal/core/cluster"
)

const (
	// workers bounds the passes that one XRD's controller runs at once.
	workers = 16
	// workerIdleTimeout is how long a worker waits for another pass before it ends.
	workerIdleTimeout = 200 * time.Millisecond
	// maxUrgentFanOut is how many readers one change may wake urgently. More are queued as a resync.
	maxUrgentFanOut = 4 * workers
	// passTimeout bounds one pass, its requests included.
	passTimeout = 2 * time.Minute
	// MaxRetryDelay is the longest wait between tries of something that fails.
	MaxRetryDelay = 30 * time.Second
)

// dispatch starts workers as they are needed, so that an idle kind holds none.
func (l *Loop) dispatch(ctx context.Context, r Reconciler) {
	slots := make(chan struct{}, workers)
	handOff := make(chan types.NamespacedName)
	for {
		slots <- struct{}{}
		key, shutdown := l.queue.next()
		if shutdown {
			return
		}
		select {
		case handOff <- key:
		default:
			l.running.Go(func() { l.work(ctx, r, key, slots, handOff) })
		}
	}
}

// work runs a pass, and stays for more: a new goroutine would have to grow its
// stack all over again.
func (l *Loop) work(
	ctx context.Context, r Reconciler, key types.NamespacedName, slots chan struct{}, more <-chan types.NamespacedName,
) {
	own := &slot{all: slots}
	ctx = context.WithValue(ctx, slotKey{}, own)
	idleTimer := time.NewTimer(workerIdleTimeout)
	defer idleTimer.Stop()
	for {
		l.process(ctx, r, key, own)
		l.queue.done(key)
		<-slots
		idleTimer.Reset(workerIdleTimeout)
		select {
		case key = <-more:
		case <-idleTimer.C:
			return
		case <-ctx.Done():
			return
		}
	}
}

func (l *Loop) process(ctx context.Context, r Reconciler, key types.NamespacedName, worker *slot) {
	// Any wait for memory comes first, so that the pass gets the object as it is then.
	account := budget.Shared().Open()
	defer account.Close()
	if l.memoryWaits.await(ctx, account, key) != nil {
		return // The loop is stopping.
	}
	cleanupFailed := l.cleanUpOrphans(ctx, key)
	if cleanupFailed {
		l.queue.AddAfter(key, cleanupRetry)
	}
	ctx, stored := l.Objects.Current(ctx, key)
	if stored == nil && cleanupFailed {
		return // The watches that it needs stay.
	}
	if stored == nil {
		l.dependencies.keep(key, nil)
		l.throttle.forget(key)
		l.queue.Forget(key)
		r.Forget(ctx, key)
		return
	}
	if !l.leading() {
		l.standBy(stored)
		return
	}
	if wait := l.throttle.delay(key, l.Clock().Now()); wait > 0 && !stored.Deleting {
		l.queue.AddAfter(key, wait)
		return
	}

	reads := &Reads{dependencies: l.dependencies, reader: key}
	worked := worker.stopwatch()
	result, err := pass(budget.WithAccount(ctx, account), r, stored, reads)
	if result.Wrote {
		l.queue.order.noteWrite(key)
	}
	l.throttle.charge(key, result, l.Clock().Now())
	if l.memoryWaits.note(key, account) {
		l.Enqueue(key)
		return
	}
	if err != nil {
		// A pass that was cut short has not named all that it needs, so its
		// earlier dependencies stay.
		if ctx.Err() == nil && !cluster.IsStale(err) {
			l.log.Info("Cannot reconcile; will retry", "object", key.String(), "error", err.Error())
		}
		l.queue.AddRateLimited(key)
		return
	}
	if !reads.incomplete && !result.Incomplete {
		l.dependencies.keep(key, reads.made)
	}
	l.queue.Forget(key)
	if result.After > 0 {
		l.queue.AddAfter(key, max(result.After, minRequeue(account.Refused(), result.Wrote, worked())))
	}
}

func pass(ctx context.Context, r Reconciler, stored *cluster.Object, reads *Reads) (result Result, err error) {
	ctx, cancel := context.WithTimeout(ctx, passTimeout)
	defer cancel()
	defer func() {
		if p := recover(); p != nil {
			err = errors.Errorf("panic: %v\n%s", p, debug.Stack())
		}
	}()
	if err := budget.From(ctx).Hold(objectCopies * stored.DecodedSize()); err != nil {
		return result, err
	}
	return r.Reconcile(ctx, stored, reads)
}

// slotKey finds the slot in the context of a pass.
type slotKey struct{}

// A slot is a worker's share of the semaphore that bounds a loop's passes.
type slot struct {
	all chan struct{}
	// yielded is how long, in all, the worker has been without it.
	yielded time.Duration
}

// Yield gives up the worker slot of the pass that ctx belongs to, so that a
// wait for something slow delays no other object. The pass must call resume,
// which waits for a slot, before it goes on.
func Yield(ctx context.Context) (resume func()) {
	s, ok := ctx.Value(slotKey{}).(*slot)
	if !ok {
		return func() {}
	}
	<-s.all
	start := time.Now()
	return func() {
		s.all <- struct{}{}
		s.yielded += time.Since(start)
	}
}

// stopwatch returns a function that tells how long the slot has been held since now.
func (s *slot) stopwatch() func() time.Duration {
	start, yielded := time.Now(), s.yielded
	return func() time.Duration { return time.Since(start) - (s.yielded - yielded) }
}
