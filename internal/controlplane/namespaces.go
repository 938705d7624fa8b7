package controlplane

import (
	"context"
	"sync"
	"time"

	"github.com/pkg/errors"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/klog/v2"
	"k8s.io/kubernetes/pkg/controller/namespace/deletion"
)

const (
	namespaceWorkers = 4

	// namespaceGrace lets admission learn that a namespace is going, so that
	// nothing is created in it after it has been emptied.
	namespaceGrace = 500 * time.Millisecond

	maxNamespaceRetry = 8 * time.Second
)

// A namespaceController empties and finalizes deleted namespaces. It drives
// Kubernetes' own deleter from a queue of its own, because the stock controller
// waits 5 s for other API servers, and then 8 s for any finalizer.
type namespaceController struct {
	deleter deletion.NamespacedResourcesDeleterInterface
	queue   workqueue.TypedRateLimitingInterface[string]
}

func newNamespaceController(ctx context.Context, cfg *rest.Config) (func(), error) {
	client, err := kubernetes.NewForConfig(cfg)
	if err != nil {
		return nil, err
	}
	objects, err := metadata.NewForConfig(cfg)
	if err != nil {
		return nil, err
	}
	c := &namespaceController{
		deleter: deletion.NewNamespacedResourcesDeleter(ctx, client.CoreV1().Namespaces(), objects, client.CoreV1(),
			client.Discovery().ServerPreferredNamespacedResources, corev1.FinalizerKubernetes),
		queue: workqueue.NewTypedRateLimitingQueue(workqueue.NewTypedItemExponentialFailureRateLimiter[string](namespaceGrace,
			maxNamespaceRetry)),
	}
	context.AfterFunc(ctx, c.queue.ShutDown)

	informer := informers.NewSharedInformerFactory(client, 0).Core().V1().Namespaces().Informer()
	_, err = informer.AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc:    c.observe,
		UpdateFunc: func(_, obj any) { c.observe(obj) },
	})
	return func() {
		var workers sync.WaitGroup
		for range namespaceWorkers {
			workers.Go(func() { c.work(ctx) })
		}
		informer.RunWithContext(ctx)
		workers.Wait()
	}, err
}

func (c *namespaceController) observe(obj any) {
	if ns, ok := obj.(*corev1.Namespace); ok && ns.DeletionTimestamp != nil {
		c.queue.AddAfter(ns.Name, namespaceGrace)
	}
}

func (c *namespaceController) work(ctx context.Context) {
	for {
		name, quit := c.queue.Get()
		if quit {
			return
		}
		c.empty(ctx, name)
		c.queue.Done(name)
	}
}

func (c *namespaceController) empty(ctx context.Context, name string) {
	err := c.deleter.Delete(ctx, name)
	if err == nil {
		c.queue.Forget(name)
		return
	}
	if remaining := new(deletion.ResourcesRemainingError); !errors.As(err, &remaining) {
		klog.ErrorS(err, "Cannot empty namespace", "namespace", name)
	}
	c.queue.AddRateLimited(name)
}
