package usage

import (
	"context"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/tenon-dev/tenon/internal/core/cluster"
	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/runtime/cache"
)

// cleanupBackoff gives up after about a minute.
var cleanupBackoff = wait.Backoff{Duration: 50 * time.Millisecond, Factor: 2, Steps: 11}

// A cleaner releases the objects of Usages whose finalizer was removed by hand,
// which leaves no Usage to reconcile.
type cleaner struct {
	ctx     context.Context // Ends with the controller.
	watches *cache.Manager
	holders *holderIndex
	log     logr.Logger
}

func (c *cleaner) release(usage object.Ref) {
	target, ok := c.holders.held(usage)
	if !ok {
		return
	}
	store, unsubscribe := c.watches.Subscribe(marked(target.GVK()),
		&cache.Handler{Changed: func(_, _ *cluster.Object) {}, StateChanged: func() {}})
	defer unsubscribe()

	var failure error
	err := wait.ExponentialBackoffWithContext(c.ctx, cleanupBackoff, func(ctx context.Context) (bool, error) {
		defer c.holders.lock(target)()
		if failure = store.Err(); failure == nil {
			_, failure = c.holders.unmark(ctx, store, usage, target)
		}
		if failure != nil && !isNotServed(failure) {
			return false, nil
		}
		c.holders.drop(usage)
		return true, nil
	})
	if err != nil && c.ctx.Err() == nil {
		c.holders.drop(usage)
		c.log.Info("Cannot release the object of a Usage that is gone",
			"usage", usage.String(), "object", target.String(), "error", failure.Error())
	}
}
