package idle

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"
	"sigs.k8s.io/controller-runtime/pkg/manager"
)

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
