package engine

import (
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
)

// An object may have writeBurst passes that write in a row, and then one each
// writeInterval. That bounds a fight with another writer, or a template that
// renders differently each time.
const (
	writeBurst    = 30
	writeInterval = time.Second
)

// throttle delays the passes of objects that write too often. The events that
// arrive meanwhile merge in the queue; none is dropped.
type throttle struct {
	mu sync.Mutex
	// paidUntil is when each object's past writes will have been paid for.
	paidUntil map[types.NamespacedName]time.Time
}

func (t *throttle) charge(key types.NamespacedName, now time.Time) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.paidUntil == nil {
		t.paidUntil = map[types.NamespacedName]time.Time{}
	}
	from := t.paidUntil[key]
	if from.Before(now) {
		from = now
	}
	t.paidUntil[key] = from.Add(writeInterval)
}

// delay returns how long the object must wait; zero or less means not at all.
func (t *throttle) delay(key types.NamespacedName, now time.Time) time.Duration {
	t.mu.Lock()
	defer t.mu.Unlock()
	until, ok := t.paidUntil[key]
	if !ok {
		return 0
	}
	return until.Sub(now) - (writeBurst-1)*writeInterval
}

func (t *throttle) forget(key types.NamespacedName) {
	t.mu.Lock()
	defer t.mu.Unlock()
	delete(t.paidUntil, key)
}
