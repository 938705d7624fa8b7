package usage

import (
	"context"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/tenon-dev/tenon/internal/core/object"
)

// cleanupBackoff gives up after about a minute.
var cleanupBackoff = wait.Backoff{Duration: 50 * time.Millisecond, Factor: 2, Steps: 11}

// Forget releases the object of a Usage whose finalizer was removed by hand, which leaves
// no Usage to reconcile.
func (r *reconciler) Forget(ctx context.Context, key types.NamespacedName) {
	apiVersion, kind := r.kind.ToAPIVersionAndKind()
	usage := object.Ref{APIVersion: apiVersion, Kind: kind, Namespace: key.Namespace, Name: key.Name}
	target, ok := r.holders.held(usage)
	if !ok {
		return
	}
	store, _, unsubscribe := r.watches.Notify(marked(target.GVK()))
	defer unsubscribe()

	var failure error
	err := wait.ExponentialBackoffWithContext(ctx, cleanupBackoff, func(ctx context.Context) (bool, error) {
		defer r.holders.lock(target)()
		if failure = store.Err(); failure == nil {
			_, failure = r.holders.unmark(ctx, store, usage, target)
		}
		if failure != nil && !isNotServed(failure) {
			return false, nil
		}
		r.holders.drop(usage)
		return true, nil
	})
	if err != nil && ctx.Err() == nil {
		r.holders.drop(usage)
		logr.FromContextOrDiscard(ctx).Info("Cannot release the object of a Usage that is gone",
			"usage", usage.String(), "object", target.String(), "error", failure.Error())
	}
}
