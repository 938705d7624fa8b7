package cache

import (
	"sync"
	"time"
)

// precedenceTime is about how long a user's change takes to pass through a claim and its composite.
const precedenceTime = 100 * time.Millisecond

// A Precedence pauses the work that nobody waits for, so that a user's change does not queue behind
// it in the API server. However many changes come, that work is paused for at most half of the time.
type Precedence struct {
	mu    sync.Mutex
	until time.Time
}

// Begin takes note of a user's change.
func (p *Precedence) Begin(now time.Time) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if now.Sub(p.until) >= precedenceTime {
		p.until = now.Add(precedenceTime)
	}
}

// Remaining returns how long other work should wait; zero or less means not at all.
func (p *Precedence) Remaining(now time.Time) time.Duration {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.until.Sub(now)
}
