package remote

import (
	"sync"
	"time"
)

// outageGap is how long after the last failed call an outage counts as over. Failing composites retry far more
// often than that.
const outageGap = 2 * time.Minute

// An outage tracks how long a function has been unavailable. All calls share one wait for it to come back, so
// once that has passed, later calls fail at once.
type outage struct {
	mu          sync.Mutex
	first, last time.Time
}

// note records a failed call, and returns how long the outage has lasted.
func (o *outage) note(now time.Time) time.Duration {
	o.mu.Lock()
	defer o.mu.Unlock()
	if now.Sub(o.last) > outageGap {
		o.first = now
	}
	o.last = now
	return now.Sub(o.first)
}

// end records that the function has answered.
func (o *outage) end() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.last = time.Time{}
}
