package console

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/tenon-dev/tenon/internal/kube"
	"github.com/tenon-dev/tenon/internal/kube/fleet"
)

// fleetLinger is how long a watch outlasts its last page, so that the next filter or page finds it running.
const fleetLinger = 15 * time.Second

// fleetWatches lets the open pages share one watch of each namespace's fleet. While there is one, a page costs no list.
type fleetWatches struct {
	mu          sync.Mutex
	byNamespace map[string]*fleetWatch
}

type fleetWatch struct {
	stop  context.CancelFunc
	pages int
	// latest is nil until the first summary. changed is closed and replaced with each.
	latest  *fleet.Summary
	changed chan struct{}
}

// summary returns the fleet of a namespace, or of all if that is empty. It fails if the cluster does not answer.
func (f *fleetWatches) summary(ctx context.Context, c *kube.Client, namespace string) (*fleet.Summary, error) {
	var latest *fleet.Summary
	f.mu.Lock()
	if w := f.byNamespace[namespace]; w != nil {
		latest = w.latest
	}
	f.mu.Unlock()
	if latest == nil {
		var err error
		if latest, err = fleet.Read(ctx, c, fleet.Options{Namespace: namespace}); err != nil {
			return nil, err
		}
	}
	// A summary outlasts its cluster, whose kinds then cannot be listed. One broken kind looks the same.
	if slices.ContainsFunc(latest.Unlisted, func(u fleet.Unlisted) bool { return !u.Forbidden }) {
		ctx, cancel := context.WithTimeout(ctx, frameTimeout)
		defer cancel()
		if _, err := c.Version(ctx); err != nil {
			return nil, err
		}
	}
	return latest, nil
}

// feed updates a page whenever summary has another answer.
func (f *fleetWatches) feed(c *kube.Client, namespace string) feed {
	return func(ctx context.Context, update func()) {
		w := f.join(ctx, c, namespace)
		defer time.AfterFunc(fleetLinger, func() { f.leave(namespace, w) })
		for ctx.Err() == nil {
			f.mu.Lock()
			latest, changed := w.latest, w.changed
			f.mu.Unlock()
			if latest != nil {
				update()
			}
			select {
			case <-ctx.Done():
			case <-changed:
			}
		}
	}
}

func (f *fleetWatches) join(ctx context.Context, c *kube.Client, namespace string) *fleetWatch {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.byNamespace == nil {
		f.byNamespace = map[string]*fleetWatch{}
	}
	w := f.byNamespace[namespace]
	if w == nil {
		w = &fleetWatch{changed: make(chan struct{})}
		ctx, w.stop = context.WithCancel(context.WithoutCancel(ctx))
		f.byNamespace[namespace] = w
		go f.run(ctx, c, namespace, w)
	}
	w.pages++
	return w
}

func (f *fleetWatches) leave(namespace string, w *fleetWatch) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if w.pages--; w.pages == 0 {
		w.stop()
		delete(f.byNamespace, namespace)
	}
}

func (f *fleetWatches) run(ctx context.Context, c *kube.Client, namespace string, w *fleetWatch) {
	for ctx.Err() == nil {
		// A watch fails only at its start. The pages then read the fleet themselves, and show the error.
		_ = fleet.Watch(ctx, c, fleet.Options{Namespace: namespace}, func(s *fleet.Summary) error {
			f.mu.Lock()
			defer f.mu.Unlock()
			close(w.changed)
			w.latest, w.changed = s, make(chan struct{})
			return nil
		})
		pause(ctx, rewatchInterval)
	}
}
