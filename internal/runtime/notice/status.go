package notice

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenon-dev/tenon/internal/runtime/loop"
)

// cacheLag is how long a write is remembered. A cache that is further behind
// costs a refused request.
const cacheLag = 10 * time.Second

// A StatusWriter updates the status of objects that were read from a cache.
type StatusWriter struct {
	client   client.Client
	replaced *cache.Expiring
}

type version struct {
	uid             types.UID
	resourceVersion string
}

// NewStatusWriter returns a StatusWriter that writes through c.
func NewStatusWriter(c client.Client) *StatusWriter {
	return &StatusWriter{client: c, replaced: cache.NewExpiring()}
}

// Update writes the object's status. A pass may begin before the cache shows the
// last write, and would then repeat it: that fails as Stale, with no request.
func (w *StatusWriter) Update(ctx context.Context, o client.Object) error {
	read := version{o.GetUID(), o.GetResourceVersion()}
	if _, behind := w.replaced.Get(read); behind {
		return loop.ErrStale
	}
	err := w.client.Status().Update(ctx, o)
	if err == nil && o.GetResourceVersion() != read.resourceVersion {
		w.replaced.Set(read, nil, cacheLag)
	}
	return err
}
