package remote

import (
	"sync"
	"time"
)

// outageGap is how long after its last failed call a function is given the benefit
// of the doubt again. Failing composites retry far more often.
const outageGap = 2 * time.Minute

// An outage is the time for which a function has been unavailable. Calls share one
// wait, so that only the first are slow to report a function that is down for good.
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
