package remote

import (
	"context"
	"sync/atomic"
	"time"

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
	slots        chan struct{}
	waiting      atomic.Int32
	waitingBytes atomic.Int64
}

func newLimiter() *limiter { return &limiter{slots: make(chan struct{}, MaxConcurrentCalls)} }

func (g *limiter) acquire(ctx context.Context) (leave func(), ok bool) {
	leave = func() { <-g.slots }
	select {
	case g.slots <- struct{}{}:
		return leave, true
	default:
	}
	held := budget.From(ctx).Held()
	waiting, bytes := g.waiting.Add(1), g.waitingBytes.Add(held)
	defer g.waiting.Add(-1)
	defer g.waitingBytes.Add(-held)
	// The first in line may be of any size, or it would never get a turn.
	if waiting > maxWaiting || waiting > 1 && bytes > maxWaitingBytes {
		return nil, false
	}
	select {
	case g.slots <- struct{}{}:
		return leave, true
	case <-time.After(maxWait):
	case <-ctx.Done():
	}
	return nil, false
}
