package main

import (
	"context"
	"slices"
	"time"

	"github.com/tenon-dev/tenon/test/rig"
)

const (
	// singles is how many lone claims are timed, after one that warms caches.
	singles = 5

	// pause lets the server fall idle between them.
	pause = 300 * time.Millisecond
)

// measureClaims times lone claims and a batch. Counts at rest do not vary, so
// only the first run waits for them.
func measureClaims(ctx context.Context, t *trial, first bool) error {
	l, err := t.ownLoad(ctx)
	if err != nil {
		return err
	}
	if err := measureSingles(ctx, t, l); err != nil {
		return err
	}
	c, err := t.batch(ctx, l, "stack", t.claims)
	if err != nil {
		return err
	}
	n := float64(t.claims)
	t.record(allReady, t.claims, c.seconds)
	t.record(writes, t.claims, c.requests.sum(call.isWrite)/n)
	t.record(reads, t.claims, c.requests.sum(call.isRead)/n)
	t.recordUsage(c.after, cpu, t.claims, c.cpuSeconds()/n)
	t.recordUsage(c.after, memory, t.claims, c.after.peakBytes)

	if first && !t.engine.isFloor() {
		if err := measureIdle(ctx, t); err != nil {
			return err
		}
		if err := measureRestart(ctx, t, l); err != nil {
			return err
		}
	}
	return t.tidy(ctx, l)
}

func measureSingles(ctx context.Context, t *trial, l *load) error {
	var times []float64
	for i, name := range names("single", 1+singles) {
		start := time.Now()
		if err := l.run(ctx, []string{name}); err != nil {
			return err
		}
		if i > 0 {
			times = append(times, time.Since(start).Seconds())
		}
		if err := rig.Sleep(ctx, pause); err != nil {
			return err
		}
	}
	t.record(oneReady, 1, median(times))
	return nil
}

func measureIdle(ctx context.Context, t *trial) error {
	if t.idle == 0 {
		return nil
	}
	c, err := t.costOf(ctx, "at rest", func() error { return rig.Sleep(ctx, t.idle) })
	if err != nil {
		return err
	}
	t.record(atRest, int(t.idle.Seconds()), c.requests.sum()/float64(t.claims+1+singles))
	return nil
}

// measureRestart takes the new engine's watch on claims as the sign that it is at work.
func measureRestart(ctx context.Context, t *trial, l *load) error {
	if t.processes == nil {
		return nil
	}
	t.processes.stop()
	c, err := t.costOf(ctx, "a restart", func() error {
		without, err := t.watches(ctx, l.claims.Resource)
		if err != nil {
			return err
		}
		if err := t.start(ctx); err != nil {
			return err
		}
		return rig.Await(ctx, "the engine to watch claims", func(ctx context.Context) (bool, error) {
			// Each look makes the server gather all its metrics.
			if err := rig.Sleep(ctx, pause); err != nil {
				return false, err
			}
			n, err := t.watches(ctx, l.claims.Resource)
			return n > without, err
		})
	})
	if err != nil {
		return err
	}
	// Filling caches and checking its own definitions cost an engine the same
	// however many claims there are, so they have a row of their own.
	ofClaims := c.requests.sum(func(c call) bool {
		return c.action != listing &&
			(c.group == l.claims.Group || slices.Contains([]string{"configmaps", "secrets", "events"}, c.resource))
	})
	t.record(afterRestart, t.claims, ofClaims/float64(t.claims+1+singles))
	t.record(restartOverhead, t.claims, c.requests.sum()-ofClaims)
	return nil
}
