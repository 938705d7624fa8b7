package controlplane

import (
	"context"
	"maps"
	"sync"
	"time"

	"k8s.io/apiextensions-apiserver/pkg/apihelpers"
	extv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	extclient "k8s.io/apiextensions-apiserver/pkg/client/clientset/clientset"
	extinformers "k8s.io/apiextensions-apiserver/pkg/client/informers/externalversions/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/discovery/cached/memory"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/restmapper"
	"k8s.io/client-go/tools/cache"
	"k8s.io/kubernetes/pkg/controller/garbagecollector"
)

const (
	collectorWorkers = 10

	// rediscoverEvery matters only for kinds that no CRD announces.
	rediscoverEvery = 5 * time.Minute

	// discoveryLag bounds the wait for discovery to reflect a change of CRDs.
	discoveryLag = 10 * time.Second
)

// A collector is Kubernetes' garbage collector, made to rediscover kinds when
// CRDs change instead of on a timer.
type collector struct {
	gc        *garbagecollector.GarbageCollector
	discovery discovery.DiscoveryInterface
	crds      cache.SharedIndexInformer
	changed   chan struct{}
}

// customResources maps each served resource to the CRD that defines it.
type customResources map[schema.GroupVersionResource]types.UID

func newCollector(ctx context.Context, cfg *rest.Config) (func(), error) {
	client, err := kubernetes.NewForConfig(cfg)
	if err != nil {
		return nil, err
	}
	objects, err := metadata.NewForConfig(cfg)
	if err != nil {
		return nil, err
	}
	extensions, err := extclient.NewForConfig(cfg)
	if err != nil {
		return nil, err
	}
	mapper := restmapper.NewDeferredDiscoveryRESTMapper(memory.NewMemCacheClient(client.Discovery()))
	started := make(chan struct{})
	close(started)
	gc, err := garbagecollector.NewGarbageCollector(ctx, client, objects, mapper,
		garbagecollector.DefaultIgnoredResources(), monitorFactory{client: objects, done: ctx.Done()}, started)
	if err != nil {
		return nil, err
	}

	c := &collector{
		gc:        gc,
		discovery: client.Discovery(),
		crds:      extinformers.NewCustomResourceDefinitionInformer(extensions, 0, nil),
		changed:   make(chan struct{}, 1),
	}
	_, err = c.crds.AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc:    func(any) { c.notify() },
		UpdateFunc: func(_, _ any) { c.notify() },
		DeleteFunc: func(any) { c.notify() },
	})
	return func() { c.run(ctx) }, err
}

func (c *collector) notify() {
	select {
	case c.changed <- struct{}{}:
	default:
	}
}

func (c *collector) run(ctx context.Context) {
	var running sync.WaitGroup
	defer running.Wait()
	running.Go(func() { c.crds.RunWithContext(ctx) })
	running.Go(func() { c.gc.Run(ctx, collectorWorkers, discoveryLag) })

	// Sync has no trigger, but a new call discovers at once and keeps the
	// monitors that are still wanted.
	var known customResources
	for ctx.Err() == nil {
		known = c.awaitDiscovery(ctx, known)
		syncCtx, cancel := context.WithCancel(ctx)
		running.Go(func() {
			defer cancel()
			c.awaitChange(ctx, known)
		})
		c.gc.Sync(syncCtx, c.discovery, rediscoverEvery)
	}
}

func (c *collector) awaitChange(ctx context.Context, known customResources) {
	for maps.Equal(known, c.served()) {
		select {
		case <-c.changed:
		case <-ctx.Done():
			return
		}
	}
}

// awaitDiscovery returns the served resources once discovery, which trails the
// CRDs by a moment, agrees with them.
func (c *collector) awaitDiscovery(ctx context.Context, before customResources) customResources {
	var now customResources
	// After a timeout, a stale view is still better than none.
	_ = wait.PollUntilContextTimeout(ctx, 50*time.Millisecond, discoveryLag, false, func(context.Context) (bool, error) {
		now = c.served()
		listed := c.discovered()
		for r := range now {
			if !listed[r] {
				return false, nil
			}
		}
		for r := range before {
			if now[r] == "" && listed[r] {
				return false, nil
			}
		}
		return true, nil
	})
	return now
}

func (c *collector) served() customResources {
	served := customResources{}
	for _, obj := range c.crds.GetStore().List() {
		crd, ok := obj.(*extv1.CustomResourceDefinition)
		if !ok || !apihelpers.IsCRDConditionTrue(crd, extv1.Established) {
			continue
		}
		for _, v := range crd.Spec.Versions {
			if v.Served {
				served[schema.GroupVersionResource{
					Group: crd.Spec.Group, Version: v.Name, Resource: crd.Spec.Names.Plural,
				}] = crd.UID
			}
		}
	}
	return served
}

func (c *collector) discovered() map[schema.GroupVersionResource]bool {
	// One broken aggregated API is an error, yet the other groups are listed.
	_, lists, _ := c.discovery.ServerGroupsAndResources()
	resources, _ := discovery.GroupVersionResources(lists)
	listed := make(map[schema.GroupVersionResource]bool, len(resources))
	for r := range resources {
		listed[r] = true
	}
	return listed
}
