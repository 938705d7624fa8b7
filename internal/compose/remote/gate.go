package remote

import (
	"context"
	"sync/atomic"
	"time"
)

const (
	// MaxConcurrentCalls bounds the calls in progress to one function.
	MaxConcurrentCalls = 32
	// maxWaiting bounds the passes that wait for a turn, each with its request
	// in memory, and maxWait how long they do.
	maxWaiting = 256
	maxWait    = 15 * time.Second
)

// A gate lets a bounded number of calls through at once.
type gate struct {
	turns   chan struct{}
	waiting atomic.Int32
}

func newGate() *gate { return &gate{turns: make(chan struct{}, MaxConcurrentCalls)} }

func (g *gate) enter(ctx context.Context) (leave func(), ok bool) {
	defer g.waiting.Add(-1)
	if g.waiting.Add(1) > maxWaiting {
		return nil, false
	}
	select {
	case g.turns <- struct{}{}:
		return func() { <-g.turns }, true
	case <-time.After(maxWait):
	case <-ctx.Done():
	}
	return nil, false
}
