package usage

import (
	"context"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/runtime/cache"
)

// janitorBackoff gives up after about a minute.
var janitorBackoff = wait.Backoff{Duration: 50 * time.Millisecond, Factor: 2, Steps: 11}

// A janitor releases the objects of Usages whose finalizer was removed by hand,
// which leaves no Usage to reconcile.
type janitor struct {
	ctx    context.Context // Ends with the controller.
	hub    *cache.Manager
	ledger *ledger
	log    logr.Logger
}

func (j *janitor) release(usage object.Ref) {
	target, ok := j.ledger.held(usage)
	if !ok {
		return
	}
	store, unsubscribe := j.hub.Subscribe(marked(target.GVK()), &cache.Handler{Changed: func(_, _ *cache.Object) {}, StateChanged: func() {}})
	defer unsubscribe()

	var failure error
	err := wait.ExponentialBackoffWithContext(j.ctx, janitorBackoff, func(ctx context.Context) (bool, error) {
		defer j.ledger.lock(target)()
		if failure = store.Err(); failure == nil {
			_, failure = j.ledger.unmark(ctx, store, usage, target)
		}
		if failure != nil && !isNotServed(failure) {
			return false, nil
		}
		j.ledger.drop(usage)
		return true, nil
	})
	if err != nil && j.ctx.Err() == nil {
		j.ledger.drop(usage)
		j.log.Info("Cannot release the object of a Usage that is gone", "usage", usage.String(), "object", target.String(), "error", failure.Error())
	}
}
