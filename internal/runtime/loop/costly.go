package loop

import (
	"context"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/tenon-dev/tenon/internal/core/budget"
)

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
