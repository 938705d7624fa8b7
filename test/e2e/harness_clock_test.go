package e2e

import (
	"sync"
	"time"

	"k8s.io/utils/clock"
)

// A steppingClock runs like the real clock, and can also be stepped ahead. A
// frozen fake would not do: the engine's short retries race a real API server.
type steppingClock struct {
	clock.RealClock

	mu     sync.Mutex
	offset time.Duration
	// timers holds when each running timer is due, by this clock.
	timers map[*steppingTimer]time.Time
}

func newSteppingClock() *steppingClock {
	return &steppingClock{timers: map[*steppingTimer]time.Time{}}
}

// step moves the clock ahead, and brings every timer nearer.
func (c *steppingClock) step(d time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.offset += d
	for timer, due := range c.timers {
		if timer.inner.Stop() {
			timer.inner.Reset(time.Until(due) - c.offset)
		} else {
			delete(c.timers, timer)
		}
	}
}

func (c *steppingClock) Now() time.Time {
	c.mu.Lock()
	defer c.mu.Unlock()
	return time.Now().Add(c.offset)
}

func (c *steppingClock) Since(t time.Time) time.Duration        { return c.Now().Sub(t) }
func (c *steppingClock) After(d time.Duration) <-chan time.Time { return c.NewTimer(d).C() }
func (c *steppingClock) Sleep(d time.Duration)                  { <-c.After(d) }
func (c *steppingClock) NewTimer(d time.Duration) clock.Timer   { return c.track(time.NewTimer(d), d) }

func (c *steppingClock) AfterFunc(d time.Duration, f func()) clock.Timer {
	return c.track(time.AfterFunc(d, f), d)
}

func (c *steppingClock) track(timer *time.Timer, d time.Duration) clock.Timer {
	c.mu.Lock()
	defer c.mu.Unlock()
	tracked := &steppingTimer{clock: c, inner: timer}
	c.timers[tracked] = time.Now().Add(c.offset + d)
	return tracked
}

type steppingTimer struct {
	clock *steppingClock
	inner *time.Timer
}

func (t *steppingTimer) C() <-chan time.Time { return t.inner.C }

func (t *steppingTimer) Stop() bool {
	t.clock.mu.Lock()
	defer t.clock.mu.Unlock()
	delete(t.clock.timers, t)
	return t.inner.Stop()
}

func (t *steppingTimer) Reset(d time.Duration) bool {
	t.clock.mu.Lock()
	defer t.clock.mu.Unlock()
	t.clock.timers[t] = time.Now().Add(t.clock.offset + d)
	return t.inner.Reset(d)
}
