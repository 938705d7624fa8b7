package loop

import (
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
)

// An object may have writeBurst passes that write in a row, and then one each
// writeInterval. That bounds a fight with another writer. A pass that makes progress is
// free, and makes up for progressCredit others: those that report on a resource until it is ready.
const (
	writeBurst     = 30
	writeInterval  = time.Second
	allowance      = (writeBurst - 1) * writeInterval
	progressCredit = 3
)

// throttle delays the passes of objects that write too often. The events that
// arrive meanwhile merge in the queue; none is dropped.
type throttle struct {
	mu sync.Mutex
	// refilledAt is when each object will have its whole burst again.
	refilledAt map[types.NamespacedName]time.Time
}

// charge accounts for a pass that has just ended.
func (t *throttle) charge(key types.NamespacedName, pass Result, now time.Time) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if pass.Wrote {
		cost := writeInterval
		if pass.Progressed {
			cost = -progressCredit * writeInterval
		}
		t.extend(key, now)
		t.refilledAt[key] = t.refilledAt[key].Add(cost)
	}
	if pass.Hold > 0 {
		t.extend(key, now.Add(pass.Hold+allowance))
	}
}

func (t *throttle) extend(key types.NamespacedName, until time.Time) {
	if t.refilledAt == nil {
		t.refilledAt = map[types.NamespacedName]time.Time{}
	}
	if t.refilledAt[key].Before(until) {
		t.refilledAt[key] = until
	}
}

// delay returns how long the object must wait; zero or less means not at all.
func (t *throttle) delay(key types.NamespacedName, now time.Time) time.Duration {
	t.mu.Lock()
	defer t.mu.Unlock()
	until, ok := t.refilledAt[key]
	if !ok {
		return 0
	}
	return until.Sub(now) - allowance
}

func (t *throttle) forget(key types.NamespacedName) {
	t.mu.Lock()
	defer t.mu.Unlock()
	delete(t.refilledAt, key)
}
