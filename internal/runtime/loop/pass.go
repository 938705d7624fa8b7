package loop

import (
	"context"
	"fmt"
	"runtime/debug"
	"time"

	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/types"

	"github.com/tenon-dev/tenon/internal/core/budget"
	"github.com/tenon-dev/tenon/internal/runtime/cache"
)

const (
	// workers bounds the passes that one XRD's controller runs at once.
	workers = 16
	// linger is how long a worker waits for another pass.
	linger = 200 * time.Millisecond
	// crowd is the most readers of one object that are woken as if each had changed.
	crowd = 4 * workers
	// loadingPace spaces a sweep's passes while a kind is being listed. They would
	// take the CPU from the list, and then from the writes that waited for it.
	loadingPace = 5 * time.Millisecond
	// passTimeout bounds one pass, its requests included.
	passTimeout = 2 * time.Minute
	// MaxRetryDelay is the longest wait between tries of something that fails.
	MaxRetryDelay = 30 * time.Second
)

// dispatch starts workers as they are needed, so that an idle kind holds none.
func (l *Loop) dispatch(ctx context.Context, r Reconciler) {
	slots := make(chan struct{}, workers)
	idle := make(chan types.NamespacedName)
	for {
		slots <- struct{}{}
		if l.hub.Loading() && l.queue.order.sweeping() {
			time.Sleep(loadingPace)
		}
		key, shutdown := l.queue.Get()
		if shutdown {
			return
		}
		select {
		case idle <- key:
		default:
			l.running.Go(func() { l.work(ctx, r, key, slots, idle) })
		}
	}
}

// work runs a pass, and stays for more: a new goroutine would have to grow its
// stack all over again.
func (l *Loop) work(ctx context.Context, r Reconciler, key types.NamespacedName, slots chan struct{}, more <-chan types.NamespacedName) {
	own := &slot{all: slots}
	ctx = context.WithValue(ctx, slotKey{}, own)
	bored := time.NewTimer(linger)
	defer bored.Stop()
	for {
		l.process(ctx, r, key, own)
		l.queue.Done(key)
		<-slots
		bored.Reset(linger)
		select {
		case key = <-more:
		case <-bored.C:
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
	if l.shortfalls.await(ctx, account, key) != nil {
		return // The loop is stopping.
	}
	unburied := l.bury(ctx, key)
	if unburied {
		l.queue.AddAfter(key, burialRetry)
	}
	ctx, stored := l.Objects.Current(ctx, key)
	if stored == nil && unburied {
		return // The watches that it needs stay.
	}
	if stored == nil {
		l.interests.keep(key, nil)
		l.throttle.forget(key)
		l.queue.Forget(key)
		r.Forget(key)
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

	reads := &Reads{interests: l.interests, reader: key}
	worked := worker.stopwatch()
	result, err := pass(budget.WithAccount(ctx, account), r, stored, reads)
	if result.Wrote {
		l.throttle.charge(key, l.Clock().Now())
	}
	if result.Hold > 0 {
		l.throttle.hold(key, l.Clock().Now().Add(result.Hold))
	}
	if l.shortfalls.note(key, account) {
		l.Enqueue(key)
		return
	}
	if err != nil {
		// A pass that was cut short has not named all that it needs, so its
		// earlier interests stay.
		if ctx.Err() == nil && !IsStale(err) {
			l.log.Info("Cannot reconcile; will retry", "object", key.String(), "error", err.Error())
		}
		l.queue.AddRateLimited(key)
		return
	}
	if !reads.incomplete {
		l.interests.keep(key, reads.made)
	}
	l.queue.Forget(key)
	if result.After > 0 {
		l.queue.AddAfter(key, max(result.After, rest(account.Refused(), result.Wrote, worked())))
	}
}

func pass(ctx context.Context, r Reconciler, stored *cache.Object, reads *Reads) (result Result, err error) {
	ctx, cancel := context.WithTimeout(ctx, passTimeout)
	defer cancel()
	defer func() {
		if p := recover(); p != nil {
			err = errors.Errorf("panic: %s\n%s", fmt.Sprint(p), debug.Stack())
		}
	}()
	if err := budget.From(ctx).Hold(objectCopies * stored.DecodedSize()); err != nil {
		return result, err
	}
	return r.Reconcile(ctx, stored, reads)
}
