package cache

import (
	"context"
	"slices"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/metadata"
)

const (
	// maxNamedWatches is how many objects of a kind get a watch by name. Any more share one watch.
	maxNamedWatches = 8
	// relistPace merges the reads of an object that keeps changing.
	relistPace = 100 * time.Millisecond
)

// namedWatches bounds the watches of the stores that select an object by its name.
type namedWatches struct {
	server metadata.Interface

	mu     sync.Mutex
	own    map[schema.GroupVersionResource]int
	shared map[schema.GroupVersionResource]*sharedWatch
}

// A sharedWatch follows the metadata of every object of a kind, and holds none of it. It only
// tells a store when to read its object again.
type sharedWatch struct {
	// open is closed once the watch misses no change, and ended once it has failed with err.
	open, ended chan struct{}
	err         error
	stop        context.CancelFunc
	// stores is by the object's name. The lock of namedWatches guards it.
	stores map[string][]*Store
}

// join returns the shared watch that the store is to use, or nil if it may have its own.
func (n *namedWatches) join(s *Store, name string) (w *sharedWatch, leave func()) {
	resource := s.Kind().Resource
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.own[resource] < maxNamedWatches {
		n.own[resource]++
		return nil, func() {
			n.mu.Lock()
			defer n.mu.Unlock()
			if n.own[resource]--; n.own[resource] == 0 {
				delete(n.own, resource)
			}
		}
	}
	if w = n.shared[resource]; w == nil {
		w = n.start(resource)
	}
	w.stores[name] = append(w.stores[name], s)
	return w, func() {
		n.mu.Lock()
		defer n.mu.Unlock()
		w.stores[name] = slices.DeleteFunc(w.stores[name], func(other *Store) bool { return other == s })
		if len(w.stores[name]) == 0 {
			delete(w.stores, name)
		}
		if len(w.stores) == 0 {
			n.drop(resource, w)
		}
	}
}

func (n *namedWatches) start(resource schema.GroupVersionResource) *sharedWatch {
	ctx, stop := context.WithCancel(context.Background())
	w := &sharedWatch{open: make(chan struct{}), ended: make(chan struct{}), stop: stop, stores: map[string][]*Store{}}
	n.shared[resource] = w
	go func() {
		defer close(w.ended)
		// A denial is remembered while it has stores, so that each of them need not ask again.
		if w.err = n.follow(ctx, resource, w); !apierrors.IsForbidden(w.err) {
			n.mu.Lock()
			defer n.mu.Unlock()
			n.drop(resource, w)
		}
	}()
	return w
}

func (n *namedWatches) drop(resource schema.GroupVersionResource, w *sharedWatch) {
	w.stop()
	if n.shared[resource] == w {
		delete(n.shared, resource)
	}
}

// follow returns once changes may have been missed. The error is nil if the server only no longer has them.
func (n *namedWatches) follow(ctx context.Context, resource schema.GroupVersionResource, w *sharedWatch) error {
	client, opened := n.server.Resource(resource), sync.OnceFunc(func() { close(w.open) })
	list, err := client.List(ctx, metav1.ListOptions{Limit: 1})
	if err != nil {
		return err
	}
	for version := list.ResourceVersion; err == nil; time.Sleep(firstRetry) {
		var events watch.Interface
		events, err = client.Watch(ctx, metav1.ListOptions{ResourceVersion: version, AllowWatchBookmarks: true})
		switch {
		case err == nil:
			opened()
			version, err = n.deliver(events, w, version)
		case utilnet.IsConnectionRefused(err) || apierrors.IsTooManyRequests(err):
			// As a Reflector does, wait for the server. Its stores then need not start over.
			err = nil
			time.Sleep(time.Second)
		}
	}
	if apierrors.IsResourceExpired(err) {
		return nil
	}
	return err
}

// deliver returns the version that the events have reached when they end.
func (n *namedWatches) deliver(events watch.Interface, w *sharedWatch, version string) (string, error) {
	defer events.Stop()
	for event := range events.ResultChan() {
		changed, ok := event.Object.(*metav1.PartialObjectMetadata)
		if !ok {
			return "", apierrors.FromObject(event.Object)
		}
		version = changed.ResourceVersion
		n.mu.Lock()
		for _, s := range w.stores[changed.Name] {
			if s.query.Namespace == "" || changed.Namespace == "" || s.query.Namespace == changed.Namespace {
				signal(s.outdated)
			}
		}
		n.mu.Unlock()
	}
	return version, nil
}

// await reports whether the watch is of use. One that the engine's roles deny is not: they may
// allow a single namespace or name.
func (w *sharedWatch) await(ctx context.Context) bool {
	select {
	case <-w.open:
	case <-w.ended:
	case <-ctx.Done():
	}
	select {
	case <-w.ended:
		return !apierrors.IsForbidden(w.err)
	default:
		return true
	}
}

// relistOnChange lists the store's object, and again whenever the shared watch tells of a change.
func (s *Store) relistOnChange(ctx context.Context, w *sharedWatch) error {
	lw := &listWatcher{store: s, watching: true}
	for {
		select {
		case <-w.ended:
			return w.err
		default:
		}
		if err := lw.relist(ctx); err != nil {
			return err
		}
		time.Sleep(relistPace)
		select {
		case <-s.outdated:
		case <-w.ended:
		case <-ctx.Done():
			return nil
		}
	}
}

// sparedWatches returns how many fewer watches there are than stores.
func (n *namedWatches) sparedWatches() int {
	n.mu.Lock()
	defer n.mu.Unlock()
	spared := 0
	for _, w := range n.shared {
		select {
		case <-w.ended:
		default:
			spared--
			for _, stores := range w.stores {
				spared += len(stores)
			}
		}
	}
	return spared
}
