package e2e

import (
	"context"
	"net/http"
	"regexp"
	"slices"
	"sync"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/tenon-dev/tenon/internal/runtime/idle"
	"github.com/tenon-dev/tenon/test/rig"
)

const (
	// idleHorizon is how soon a delayed pass must be due to count as work. It covers
	// lost races and throttled writes, but not polls or long back-offs.
	idleHorizon = 1500 * time.Millisecond

	// untrackedLag is allowed for a write to reach the engine's watches if its tracker
	// cannot know of it: one by the garbage collector, or by a command.
	untrackedLag = 200 * time.Millisecond
)

// trackWrites has every engine of the cluster await the writes that are sent through next.
func (c *cluster) trackWrites(next http.RoundTripper) http.RoundTripper {
	return rig.RoundTripper(func(req *http.Request) (*http.Response, error) {
		c.mu.Lock()
		tracked := c.tracker.Transport(next)
		for _, replica := range c.replicas {
			tracked = replica.tracker.Transport(tracked)
		}
		c.mu.Unlock()
		return tracked.RoundTrip(req)
	})
}

// awaitIdle waits until the engine has no work left.
func (c *cluster) awaitIdle(t *testing.T) {
	t.Helper()
	c.awaitIdleApartFrom(t, c.record(), func(idle.Work) bool { return false })
}

// fixtureName finds a fixture's namespace, by itself or in a group or another name.
var fixtureName = regexp.MustCompile(`\bt\d+\b`)

// awaitOwnIdle is awaitIdle for an engine that is also busy with other fixtures.
func (f *fixture) awaitOwnIdle() {
	f.t.Helper()
	own := fixtureName.FindString(f.ns)
	f.awaitIdleApartFrom(f.t, f.recordOwn(), func(w idle.Work) bool {
		names := fixtureName.FindAllString(w.String(), -1)
		return len(names) > 0 && !slices.Contains(names, own)
	})
}

// awaitIdleApartFrom waits until all work is done but the ignored. A short poll, such as
// a function's TTL, always has a pass that is nearly due. It counts as idle between two
// passes, once it has added nothing to requests for several rounds.
func (c *cluster) awaitIdleApartFrom(t *testing.T, requests func() []request, ignored func(idle.Work) bool) {
	t.Helper()
	var pending []idle.Work
	sent, lastSent := 0, time.Now()
	isIdle := func(context.Context) (bool, error) {
		if n := len(requests()); n != sent {
			sent, lastSent = n, time.Now()
		}
		horizon := idleHorizon
		if time.Since(lastSent) > 3*idleHorizon {
			horizon = 0
		}
		pending = slices.DeleteFunc(c.tracker.Pending(horizon), ignored)
		return len(pending) == 0, nil
	}
	for _, lag := range []time.Duration{0, untrackedLag} {
		time.Sleep(lag)
		if wait.PollUntilContextTimeout(t.Context(), 50*time.Millisecond, patience, true, isIdle) != nil {
			t.Fatalf("the engine is not idle: %v", pending[:min(len(pending), 10)])
		}
	}
}

// expectQuietRestart checks that restarting an idle engine causes no request.
func (c *cluster) expectQuietRestart(t *testing.T, restart func(*testing.T)) {
	t.Helper()
	c.awaitIdle(t)
	requests := c.record()
	restart(t)
	c.awaitIdle(t)
	if got := requests(); len(got) > 0 {
		t.Errorf("a restart caused requests: %v", got)
	}
}

// skipWaits steps the engine's clock whenever it only waits for a back-off or a
// grace period that ends soon. It never steps past work in progress, so a slow engine
// misses no deadline by it. Time passes at most eleven times as fast, so a soak of an
// hour still outlasts a test.
func (c *cluster) skipWaits() (stop func()) {
	const soon = 15 * time.Second
	ctx, cancel := context.WithCancel(context.Background())
	var stepping sync.WaitGroup
	stepping.Go(func() {
		wait.UntilWithContext(ctx, func(context.Context) {
			if len(c.tracker.Pending(0)) == 0 && len(c.tracker.Pending(soon)) > 0 {
				c.clock.step(time.Second)
			}
		}, 100*time.Millisecond)
	})
	return func() { cancel(); stepping.Wait() }
}
