package loop

import (
	"cmp"
	"maps"
	"slices"
	"sync"

	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/tenon-dev/tenon/internal/core/cluster"
	"github.com/tenon-dev/tenon/internal/runtime/cache"
)

// Reads is the engine's cluster.Cluster: it gives one pass access to watched objects. Until
// its next pass, the reader is woken when any of them changes, appears or goes. Events are
// routed by what was read, never by labels, which users control.
type Reads struct {
	// ControlsNothing, if set, says whether the reader is known to control no object yet. Such a
	// reader need not wait until all the composed resources of others have been listed.
	ControlsNothing func() bool

	dependencies *dependencies
	reader       types.NamespacedName
	made         []dependency
	// incomplete says that the pass met a watch that was loading, so those of earlier passes stay.
	incomplete bool
}

// Store returns the store of a query, for looking up its kind or writing to it.
// It fails with cluster.ErrLoading, or with the reason that the watch does not
// work; either way the reader is woken when that changes.
func (r *Reads) Store(q cluster.Query) (cluster.Store, error) { return r.open(q, noObject) }

// Get returns one object of a query, or nil, and its store.
func (r *Reads) Get(q cluster.Query, key types.NamespacedName) (*cluster.Object, cluster.Store, error) {
	store, err := r.open(q, key)
	if err != nil {
		return nil, nil, err
	}
	return store.Get(key), store, nil
}

// List returns every object of a query, in no order. If the query's version is not
// served and another stands in, they are at that one.
func (r *Reads) List(q cluster.Query) ([]*cluster.Object, error) {
	q.GVK = r.Served(q.GVK)
	store, err := r.open(q, everyObject)
	if err != nil {
		return nil, err
	}
	return store.List(), nil
}

// Sharing returns the objects of a query that stand for one external resource, in no order.
func (r *Reads) Sharing(q cluster.Query, external string) ([]*cluster.Object, error) {
	store, err := r.open(q, objectsSharing(external))
	if err != nil {
		return nil, err
	}
	return store.Linked(external), nil
}

// Served returns the type at which to reach the objects that a Composition names.
func (r *Reads) Served(gvk schema.GroupVersionKind) schema.GroupVersionKind {
	return r.dependencies.manager.Served(gvk)
}

// Partial reports whether there are other shards. An object that a store lacks
// may then be in one of those.
func (r *Reads) Partial() bool { return r.dependencies.manager.Share.Partial() }

func (r *Reads) open(q cluster.Query, object types.NamespacedName) (*cache.Store, error) {
	i := r.dependencies.add(r.reader, q, object)
	r.made = append(r.made, i)
	err := i.watch.store.Err()
	if !errors.Is(err, cluster.ErrLoading) {
		return i.watch.store, err
	}
	r.incomplete = true
	// An object of another that the store lacks is safe: a create never overwrites.
	single := object != everyObject && object != objectsSharing(object.Name)
	if single && q == cluster.Composed(q.GVK) && i.watch.store.Arriving() &&
		r.ControlsNothing != nil && r.ControlsNothing() {
		return i.watch.store, nil
	}
	return i.watch.store, err
}

// Neither is the name of an object.
var (
	noObject    = types.NamespacedName{Name: "/"}
	everyObject = types.NamespacedName{Name: "/*"}
)

func objectsSharing(external string) types.NamespacedName {
	return types.NamespacedName{Namespace: "/", Name: external}
}

type dependency struct {
	watch  *watch
	object types.NamespacedName
}

// A watch is a loop's subscription to a query, held while it has readers.
type watch struct {
	query   cluster.Query
	store   *cache.Store
	release func()
	readers map[types.NamespacedName][]types.NamespacedName // By object.
}

// dependencies records which of a loop's objects read what.
type dependencies struct {
	manager *cache.Manager
	// wake is for a change of an object, and resume for one of a watch's state.
	wake, resume func(readers []types.NamespacedName)

	mu       sync.Mutex
	watches  map[cluster.Query]*watch
	byReader map[types.NamespacedName][]dependency
}

func (s *dependencies) add(reader types.NamespacedName, q cluster.Query, object types.NamespacedName) dependency {
	s.mu.Lock()
	defer s.mu.Unlock()
	w := s.watches[q]
	if w == nil {
		w = s.subscribe(q)
		s.watches[q] = w
	}
	i := dependency{watch: w, object: object}
	if !slices.Contains(s.byReader[reader], i) {
		s.byReader[reader] = append(s.byReader[reader], i)
		w.readers[object] = append(w.readers[object], reader)
	}
	return i
}

func (s *dependencies) subscribe(q cluster.Query) *watch {
	w := &watch{query: q, readers: map[types.NamespacedName][]types.NamespacedName{}}
	w.store, w.release = s.manager.Subscribe(q, &cache.Handler{
		Changed: func(before, after *cluster.Object) {
			s.mu.Lock()
			readers := slices.Concat(w.readers[cmp.Or(after, before).Key], w.readers[everyObject])
			for _, o := range []*cluster.Object{before, after} {
				if o != nil && o.External != "" {
					readers = append(readers, w.readers[objectsSharing(o.External)]...)
				}
			}
			s.mu.Unlock()
			s.wake(readers)
		},
		StateChanged: func() {
			s.mu.Lock()
			readers := slices.Concat(slices.Collect(maps.Values(w.readers))...)
			s.mu.Unlock()
			s.resume(readers)
		},
	})
	return w
}

// keep drops the reader's dependencies but for those given, and stops the watches
// that nobody reads any more.
func (s *dependencies) keep(reader types.NamespacedName, kept []dependency) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.byReader[reader] = slices.DeleteFunc(s.byReader[reader], func(i dependency) bool {
		if slices.Contains(kept, i) {
			return false
		}
		w := i.watch
		w.readers[i.object] = slices.DeleteFunc(w.readers[i.object], func(r types.NamespacedName) bool { return r == reader })
		if len(w.readers[i.object]) == 0 {
			delete(w.readers, i.object)
		}
		if len(w.readers) == 0 {
			w.release()
			delete(s.watches, w.query)
		}
		return true
	})
	if len(s.byReader[reader]) == 0 {
		delete(s.byReader, reader)
	}
}

func (s *dependencies) close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, w := range s.watches {
		w.release()
	}
}
