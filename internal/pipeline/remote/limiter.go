package remote

import (
	"context"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/tenon-dev/tenon/internal/core/budget"
)

const (
	// MaxConcurrentCalls bounds the calls in progress to one function.
	MaxConcurrentCalls = 32
	// maxWaiting bounds the passes that wait for a turn, each with its request
	// in memory, and maxWait how long they do.
	maxWaiting = 256
	maxWait    = 15 * time.Second
	// maxWaitingBytes keeps those passes from holding the memory that the composites
	// of other functions need.
	maxWaitingBytes = 16 << 20
)

// A limiter lets a bounded number of calls through at once.
type limiter struct {
	slots        *semaphore.Weighted
	waiting      atomic.Int32
	waitingBytes atomic.Int64
}

func newLimiter() *limiter { return &limiter{slots: semaphore.NewWeighted(MaxConcurrentCalls)} }

// acquire waits for a turn, and reports whether it got one. The caller then releases one of the slots.
func (l *limiter) acquire(ctx context.Context) bool {
	if l.slots.TryAcquire(1) {
		return true
	}
	held := budget.From(ctx).Held()
	waiting, bytes := l.waiting.Add(1), l.waitingBytes.Add(held)
	defer l.waiting.Add(-1)
	defer l.waitingBytes.Add(-held)
	// The first in line may be of any size, or it would never get a turn.
	if waiting > maxWaiting || waiting > 1 && bytes > maxWaitingBytes {
		return false
	}
	ctx, cancel := context.WithTimeout(ctx, maxWait)
	defer cancel()
	return l.slots.Acquire(ctx, 1) == nil
}
