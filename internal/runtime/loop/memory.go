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

	// maxRest is the pause between tries of an object that is too large. It will be
	// refused again until something that it reads changes, and that wakes it.
	maxRest = 5 * time.Minute
	// A pass that keeps a worker for slowPass or longer, and writes nothing, is
	// repeated by a timer only after restFactor times as long.
	slowPass   = time.Second
	restFactor = 30
)

// shortfalls holds the bytes that each object's last pass wanted and did not get.
type shortfalls struct{ byKey sync.Map }

// await sets aside in a new pass's Account the memory that the last one found taken.
// It holds no worker while it waits.
func (s *shortfalls) await(ctx context.Context, account *budget.Account, key types.NamespacedName) error {
	entry, _ := s.byKey.LoadAndDelete(key)
	wanted, ok := entry.(int64)
	if !ok {
		return nil
	}
	defer Yield(ctx)()
	return account.Await(ctx, wanted)
}

// note reports whether a pass found the budget taken, and so must start again.
func (s *shortfalls) note(key types.NamespacedName, account *budget.Account) bool {
	wanted := account.Wanted()
	if wanted > 0 {
		s.byKey.Store(key, wanted)
	}
	return wanted > 0
}

// rest returns the least time until a timer may repeat a pass, so that the objects
// which fail at a limit leave their kind's workers to the others.
func rest(refused, wrote bool, worked time.Duration) time.Duration {
	switch {
	case refused:
		return maxRest
	case wrote || worked < slowPass:
		return 0
	}
	return min(restFactor*worked, maxRest)
}
