package loop

import (
	"context"
	"time"
)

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
