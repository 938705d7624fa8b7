package loop

import (
	"context"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/tenon-dev/tenon/internal/core/budget"
)

// An object may have writeBurst passes that write in a row, and then one each
// writeInterval. That bounds a fight with another writer.
const (
	writeBurst    = 30
	writeInterval = time.Second
	allowance     = (writeBurst - 1) * writeInterval
)

// throttle delays the passes of objects that write too often. The events that
// arrive meanwhile merge in the queue; none is dropped.
type throttle struct {
	mu sync.Mutex
	// refilledAt is when each object will have its whole burst again.
	refilledAt map[types.NamespacedName]time.Time
}

func (t *throttle) charge(key types.NamespacedName, now time.Time) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.extend(key, now)
	t.refilledAt[key] = t.refilledAt[key].Add(writeInterval)
}

// hold uses up the object's allowance until the given time.
func (t *throttle) hold(key types.NamespacedName, until time.Time) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.extend(key, until.Add(allowance))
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

const (
	// objectCopies is how many decoded copies of its own object a pass may hold: as
	// it was read, as it is to be written, and as the server returns it.
	objectCopies = 3

	// longestRequeue is the pause between tries of an object that is too large. It will be
	// refused again until something that it reads changes, and that wakes it.
	longestRequeue = 5 * time.Minute
	// A pass that keeps a worker for slowPass or longer, and writes nothing, is
	// repeated by a timer only after slowPassFactor times as long.
	slowPass       = time.Second
	slowPassFactor = 30
)

// memoryWaits holds the bytes that each object's last pass wanted and did not get.
type memoryWaits struct{ byKey sync.Map }

// await reserves for a new pass the memory that the object's last pass could not get.
// It gives up its worker slot while it waits.
func (s *memoryWaits) await(ctx context.Context, account *budget.Account, key types.NamespacedName) error {
	entry, _ := s.byKey.LoadAndDelete(key)
	wanted, ok := entry.(int64)
	if !ok {
		return nil
	}
	defer Yield(ctx)()
	return account.Await(ctx, wanted)
}

// note reports whether a pass could not get its memory, and so must start again.
func (s *memoryWaits) note(key types.NamespacedName, account *budget.Account) bool {
	wanted := account.Wanted()
	if wanted > 0 {
		s.byKey.Store(key, wanted)
	}
	return wanted > 0
}

// minRequeue returns the least time until a timer may repeat a pass. Objects that keep
// failing at a limit then leave the workers to the others.
func minRequeue(refused, wrote bool, worked time.Duration) time.Duration {
	switch {
	case refused:
		return longestRequeue
	case wrote || worked < slowPass:
		return 0
	}
	return min(slowPassFactor*worked, longestRequeue)
}
