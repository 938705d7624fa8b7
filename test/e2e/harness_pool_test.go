package e2e

import (
	"path"
	"sync"
	"testing"

	"github.com/tenon-dev/tenon/internal/controlplane/controlplanetest"
)

// testsPerCluster bounds the kinds on a shared cluster. Each new CRD costs the
// API server, the collector and every client of discovery work in proportion to
// those before it, and a new cluster is cheaper than deleting them.
const testsPerCluster = 30

// Tests mostly wait, so far more can run at once than there are cores. Those with a
// cluster of their own take longest. They have their own queue, so that none of them
// starts last and runs on alone.
var (
	ownClusters  = make(semaphore, 6)
	sharingTests = make(semaphore, 14)
)

type semaphore chan struct{}

// hold waits for a place, and keeps it until the test ends.
func (s semaphore) hold(tb testing.TB) {
	s <- struct{}{}
	tb.Cleanup(func() { <-s })
}

// shared serves the tests that keep to their own API groups and namespaces.
// Those that stop the engine, or count all its requests, use newCluster.
var shared = pool{byTest: map[string]*pooled{}}

// fastForwarded is like shared, but its engines skip their short waits.
var fastForwarded = pool{byTest: map[string]*pooled{}, skipWaits: true}

// A pool is a succession of clusters, each stopped after its last test.
type pool struct {
	skipWaits bool

	mu     sync.Mutex
	newest *pooled
	byTest map[string]*pooled
}

type pooled struct {
	admitted, running int

	once    sync.Once
	cluster *cluster
	err     error
	stop    func()
}

// cluster returns the test's shared cluster, which its subtests get too.
func (p *pool) cluster(tb testing.TB) *cluster {
	tb.Helper()
	c := p.inherited(tb)
	if c == nil {
		sharingTests.hold(tb)
		c = p.admit(tb)
	}
	if c.once.Do(func() { c.start(p.skipWaits) }); c.err != nil {
		tb.Fatal(c.err)
	}
	return c.cluster
}

func (p *pool) fixture(t *testing.T) *fixture {
	t.Helper()
	return p.cluster(t).fixture(t)
}

// inherited returns the cluster that the test or one of its parents already has.
func (p *pool) inherited(tb testing.TB) *pooled {
	p.mu.Lock()
	defer p.mu.Unlock()
	for name := tb.Name(); name != "."; name = path.Dir(name) {
		if c := p.byTest[name]; c != nil {
			return c
		}
	}
	return nil
}

func (p *pool) admit(tb testing.TB) *pooled {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.newest == nil || p.newest.admitted == testsPerCluster {
		p.newest = &pooled{stop: func() {}}
	}
	c := p.newest
	c.admitted++
	c.running++
	p.byTest[tb.Name()] = c
	tb.Cleanup(func() {
		if p.release(tb.Name(), c) {
			c.stop()
		}
	})
	return c
}

// release reports whether the test was the cluster's last.
func (p *pool) release(test string, c *pooled) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.byTest, test)
	c.running--
	return c.running == 0 && c.admitted == testsPerCluster
}

// close stops the cluster that was still admitting tests.
func (p *pool) close() {
	if p.newest != nil && p.newest.admitted < testsPerCluster {
		p.newest.stop()
	}
}

func (c *pooled) start(skipWaits bool) {
	cp, stop, err := controlplanetest.New()
	if c.err = err; err != nil {
		return
	}
	c.cluster = connect(cp.Config())
	stopSkipping := func() {}
	if skipWaits {
		stopSkipping = c.cluster.skipWaits()
	}
	c.stop = func() {
		stopSkipping()
		c.cluster.stopEngine()
		stop()
	}
	c.err = c.cluster.startEngine()
}

// A group runs subtests side by side, on their parent's turn. With t.Parallel
// they would queue behind every other test, while the parent's cluster ran idle.
type group struct {
	t       *testing.T
	slots   chan struct{}
	running sync.WaitGroup
}

// together returns once the subtests that add starts, at most n at a time, are done.
func together(t *testing.T, n int, add func(g *group)) {
	t.Helper()
	g := &group{t: t, slots: make(chan struct{}, n)}
	defer g.running.Wait()
	add(g)
}

func (g *group) run(name string, test func(t *testing.T)) {
	g.slots <- struct{}{}
	g.running.Go(func() {
		defer func() { <-g.slots }()
		g.t.Run(name, test)
	})
}
