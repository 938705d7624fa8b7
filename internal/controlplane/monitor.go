package controlplane

import (
	"context"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/metadata/metadatainformer"
	"k8s.io/client-go/tools/cache"
)

// monitorLinger keeps a dropped monitor going while its successor starts, so
// that no deletion is missed when a kind's preferred version changes.
const monitorLinger = 5 * time.Second

// A monitorFactory gives the garbage collector informers that end when it drops
// them. Shared informers would retry a deleted kind forever, and be deep in
// their back-off if it returned.
type monitorFactory struct {
	client metadata.Interface
	done   <-chan struct{}
}

func (f monitorFactory) ForResource(r schema.GroupVersionResource) (informers.GenericInformer, error) {
	generic := metadatainformer.NewFilteredMetadataInformer(f.client, r, metav1.NamespaceAll, 0, nil, nil)
	m := &monitor{SharedIndexInformer: generic.Informer(), lister: generic.Lister(), done: f.done}
	return m, m.SetTransform(dropManagedFields)
}

// Start has nothing to do: the collector runs each monitor itself.
func (monitorFactory) Start(<-chan struct{}) {}

func dropManagedFields(obj any) (any, error) {
	if o, ok := obj.(metav1.Object); ok {
		o.SetManagedFields(nil)
	}
	return obj, nil
}

// A monitor is an informer that is its own controller.
type monitor struct {
	cache.SharedIndexInformer
	lister cache.GenericLister
	done   <-chan struct{}
}

func (m *monitor) Informer() cache.SharedIndexInformer { return m }
func (m *monitor) Lister() cache.GenericLister         { return m.lister }
func (m *monitor) GetController() cache.Controller     { return m }

func (m *monitor) AddEventHandlerWithResyncPeriod(
	h cache.ResourceEventHandler, period time.Duration,
) (cache.ResourceEventHandlerRegistration, error) {
	return m.SharedIndexInformer.AddEventHandlerWithResyncPeriod(byUID{h}, period)
}

// byUID tells of an object that was deleted and created again while its watch was down. An informer takes
// that for an update, and the collector would then keep the dependents of the first one for good.
type byUID struct{ cache.ResourceEventHandler }

func (h byUID) OnUpdate(before, after any) {
	was, _ := before.(metav1.Object)
	if is, _ := after.(metav1.Object); was == nil || is == nil || was.GetUID() == is.GetUID() {
		h.ResourceEventHandler.OnUpdate(before, after)
		return
	}
	h.OnDelete(before)
	h.OnAdd(after, false)
}

func (m *monitor) Run(dropped <-chan struct{}) {
	ctx, cancel := context.WithCancel(wait.ContextForChannel(m.done))
	defer cancel()
	go m.RunWithContext(ctx)

	<-dropped
	select {
	case <-time.After(monitorLinger):
	case <-ctx.Done():
	}
}
