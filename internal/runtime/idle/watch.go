package idle

import (
	"maps"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"
	"sigs.k8s.io/controller-runtime/pkg/manager"
)

// Written is what the server's response to a write says of the object.
type Written struct {
	metav1.PartialObjectMetadata `json:",inline"`
	// Type is a Secret's, which a field selector may name.
	Type any `json:"type"`

	gone bool
}

// A Watch compares what one watch has delivered with what was written. The methods
// of a nil Watch do nothing.
type Watch struct {
	tracker *Tracker
	kind    schema.GroupKind
	selects func(*Written) bool

	// The Tracker's lock guards the rest.
	loading, failing bool
	version          string
	objects          map[types.UID]bool
	awaited          map[types.UID]*Written
}

// Watch begins to track a watch, which counts as loading. It will be expected to
// deliver the writes that selects returns true for.
func (t *Tracker) Watch(kind schema.GroupKind, selects func(*Written) bool) *Watch {
	if t == nil {
		return nil
	}
	w := &Watch{
		tracker: t, kind: kind, selects: selects, loading: true,
		objects: map[types.UID]bool{}, awaited: map[types.UID]*Written{},
	}
	t.locked(func() { t.watches[w] = true })
	return w
}

// Loading says that the watch is starting over.
func (w *Watch) Loading() { w.update(func() { w.loading, w.failing = true, false }) }

// Loaded says that the watch works, or else why not. Nothing is expected of one that fails.
func (w *Watch) Loaded(err error) {
	w.update(func() {
		if w.loading, w.failing = false, err != nil; w.failing {
			clear(w.awaited)
		}
	})
}

// Listed says that the handlers have been given a complete list.
func (w *Watch) Listed(objects map[types.UID]bool, version string) {
	w.update(func() {
		w.objects, w.version = objects, version
		maps.DeleteFunc(w.awaited, func(_ types.UID, write *Written) bool { return !w.lacks(write) })
	})
}

// Delivered says that the handlers have been given a version of an object, or its deletion.
func (w *Watch) Delivered(uid types.UID, version string, deleted bool) {
	w.update(func() {
		if w.objects[uid] = true; deleted {
			delete(w.objects, uid)
		}
		if w.isBefore(version) {
			w.version = version
		}
		// An object that leaves the selection is delivered as a deletion, and then no more.
		if write := w.awaited[uid]; write != nil && (!w.lacks(write) || deleted && !w.selects(write)) {
			delete(w.awaited, uid)
		}
	})
}

// Close says that the watch has stopped.
func (w *Watch) Close() { w.update(func() { delete(w.tracker.watches, w) }) }

func (w *Watch) update(f func()) {
	if w != nil {
		w.tracker.locked(f)
	}
}

// expect takes note of a write, unless it is of no concern or was delivered already.
func (w *Watch) expect(write *Written) {
	earlier := w.awaited[write.UID]
	switch {
	case w.failing, earlier != nil && earlier.gone:
	case write.gone && earlier != nil:
		// The watch has yet to deliver the earlier write, and then the deletion.
		w.awaited[write.UID] = &Written{PartialObjectMetadata: earlier.PartialObjectMetadata, gone: true}
	case write.gone:
		if w.objects[write.UID] {
			w.awaited[write.UID] = write
		}
	case write.GroupVersionKind().GroupKind() == w.kind && w.lacks(write) && (w.objects[write.UID] || w.selects(write)):
		w.awaited[write.UID] = write
	}
}

func (w *Watch) lacks(write *Written) bool {
	return w.isBefore(write.ResourceVersion) || write.gone && w.objects[write.UID]
}

func (w *Watch) isBefore(version string) bool {
	order, _ := resourceversion.CompareResourceVersion(w.version, version) // Those that cannot be ordered tie.
	return order < 0 || w.version == "" && version != ""
}

func (w *Watch) pending() []Work {
	if w.loading {
		return []Work{{What: "loading", Kind: w.kind}}
	}
	var pending []Work
	for _, write := range w.awaited {
		key := types.NamespacedName{Namespace: write.Namespace, Name: write.Name}
		pending = append(pending, Work{What: "undelivered write", Kind: w.kind, Key: key})
	}
	return pending
}

// TrackInformers has each event handler of the manager's cache tracked as a Watch.
func (t *Tracker) TrackInformers(o *manager.Options) {
	if t == nil {
		return
	}
	o.Cache.NewInformer = func(
		lw cache.ListerWatcher, example runtime.Object, resync time.Duration, indexers cache.Indexers,
	) cache.SharedIndexInformer {
		gvk, _ := apiutil.GVKForObject(example, o.Scheme) // The cache has looked it up already.
		return informer{cache.NewSharedIndexInformer(lw, example, resync, indexers), func() *Watch {
			return t.Watch(gvk.GroupKind(), func(*Written) bool { return true })
		}}
	}
}

type informer struct {
	cache.SharedIndexInformer
	newWatch func() *Watch
}

func (i informer) AddEventHandler(h cache.ResourceEventHandler) (cache.ResourceEventHandlerRegistration, error) {
	return i.AddEventHandlerWithOptions(h, cache.HandlerOptions{})
}

func (i informer) AddEventHandlerWithOptions(
	h cache.ResourceEventHandler, o cache.HandlerOptions,
) (cache.ResourceEventHandlerRegistration, error) {
	w := i.newWatch()
	delivered := func(obj any, deleted bool) {
		if tombstone, ok := obj.(cache.DeletedFinalStateUnknown); ok {
			obj = tombstone.Obj
		}
		if m, ok := obj.(metav1.Object); ok {
			w.Delivered(m.GetUID(), m.GetResourceVersion(), deleted)
		}
	}
	w.Loaded(nil) // A controller counts as starting until its informers have synced.
	return i.SharedIndexInformer.AddEventHandlerWithOptions(cache.ResourceEventHandlerDetailedFuncs{
		AddFunc:    func(obj any, initial bool) { h.OnAdd(obj, initial); delivered(obj, false) },
		UpdateFunc: func(before, after any) { h.OnUpdate(before, after); delivered(after, false) },
		DeleteFunc: func(obj any) { h.OnDelete(obj); delivered(obj, true) },
	}, o)
}
