// Package idle tells a test whether an engine has work left. It makes no request.
// In production the Tracker is nil, and its hooks do nothing.
//
// Each part of the engine begins the work that it causes before it ends its own: a
// watch queues a pass before the change counts as delivered, and a pass's write is
// awaited before the pass ends. So a slow engine never looks idle between two steps.
package idle

import (
	"fmt"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/clock"
)

// Work is one thing that an engine has yet to finish.
type Work struct {
	// What describes the work, such as "pass" or "undelivered write".
	What string
	// Kind and Key name the object, as far as there is one and it is known.
	Kind schema.GroupKind
	Key  types.NamespacedName

	// due is when a delayed pass will be queued.
	due time.Time
}

func (w Work) String() string { return fmt.Sprintf("%s: %s %s", w.What, w.Kind, w.Key) }

// A Tracker knows the unfinished work of one engine at a time.
type Tracker struct {
	clock clock.PassiveClock

	mu      sync.Mutex
	work    map[*Work]bool
	watches map[*Watch]bool
	events  []unsentEvent // The oldest first.
}

// NewTracker returns a Tracker for an engine that runs on the given clock.
func NewTracker(c clock.PassiveClock) *Tracker {
	return &Tracker{clock: c, work: map[*Work]bool{}, watches: map[*Watch]bool{}}
}

// Pending returns the unfinished work, in no order. The engine is idle if there is none.
// A delayed pass, such as a retry, counts only if it is due within the horizon.
func (t *Tracker) Pending(horizon time.Duration) []Work {
	t.mu.Lock()
	defer t.mu.Unlock()
	pending := t.unsentEvents()
	for w := range t.work {
		if !w.due.After(t.clock.Now().Add(horizon)) {
			pending = append(pending, *w)
		}
	}
	for w := range t.watches {
		pending = append(pending, w.pending()...)
	}
	return pending
}

// Begin counts work as pending until end is called.
func (t *Tracker) Begin(w Work) (end func()) {
	if t == nil {
		return func() {}
	}
	work := new(w)
	t.locked(func() { t.work[work] = true })
	return func() { t.locked(func() { delete(t.work, work) }) }
}

// Reset forgets the work of an engine that has stopped.
func (t *Tracker) Reset() {
	if t != nil {
		t.locked(func() { t.work, t.watches, t.events = map[*Work]bool{}, map[*Watch]bool{}, nil })
	}
}

func (t *Tracker) locked(f func()) {
	t.mu.Lock()
	defer t.mu.Unlock()
	f()
}
