package replica

import (
	"context"
	"math"
	"net/http"
	"sync/atomic"

	"github.com/pkg/errors"
	"golang.org/x/sync/semaphore"
)

var errLeaseReleased = errors.New("this replica has given up its Lease")

// A fence ends a leader's writes before it gives up its Lease. The controllers
// have stopped by then, but Events are sent from queues that outlive them.
type fence struct {
	closed  atomic.Bool
	writing *semaphore.Weighted
}

func newFence() *fence { return &fence{writing: semaphore.NewWeighted(math.MaxInt32)} }

// close refuses further writes, and waits for the replies to those under way.
func (f *fence) close(ctx context.Context) error {
	f.closed.Store(true)
	if err := f.writing.Acquire(ctx, math.MaxInt32); err != nil {
		return errors.Wrap(err, "a write is still under way, so the Lease is left to lapse")
	}
	f.writing.Release(math.MaxInt32)
	return nil
}

func (f *fence) wrap(next http.RoundTripper) http.RoundTripper { return fenced{f, next} }

type fenced struct {
	*fence
	next http.RoundTripper
}

func (f fenced) RoundTrip(r *http.Request) (*http.Response, error) {
	if r.Method == http.MethodGet {
		return f.next.RoundTrip(r)
	}
	if f.writing.TryAcquire(1) {
		defer f.writing.Release(1)
		if !f.closed.Load() {
			return f.next.RoundTrip(r)
		}
	}
	if r.Body != nil {
		_ = r.Body.Close() // A RoundTripper must, even when it fails.
	}
	return nil, errLeaseReleased
}

// WrappedRoundTripper lets client-go reach the connections.
func (f fenced) WrappedRoundTripper() http.RoundTripper { return f.next }
