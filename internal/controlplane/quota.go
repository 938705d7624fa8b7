package controlplane

import (
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/pkg/errors"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	quota "k8s.io/apiserver/pkg/quota/v1"
	"k8s.io/apiserver/pkg/quota/v1/generic"
	coreinformers "k8s.io/client-go/informers/core/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/klog/v2"
	"k8s.io/kubernetes/pkg/quota/v1/evaluator/core"
)

// quotaSettleTime is how long a quota must go without a new charge before it is
// checked. Admission charges for an object before it is stored, so an earlier
// count could miss it; and does not refund a create that then fails.
const quotaSettleTime = 2 * time.Second

// A quotaController keeps the usage of ResourceQuotas up to date. It drives
// Kubernetes' own evaluators, but watches only the kinds that a quota limits:
// the stock controller watches every kind, and finds new ones every 30 s.
type quotaController struct {
	client kubernetes.Interface
	quotas cache.SharedIndexInformer
	kinds  *quotaKinds
	stock  []quota.Evaluator
	queue  workqueue.TypedRateLimitingInterface[recount]
}

// A recount with a version is dropped if the quota has changed since.
type recount struct{ key, version string }

func newQuotaController(ctx context.Context, cfg *rest.Config) (func(), error) {
	client, err := kubernetes.NewForConfig(cfg)
	if err != nil {
		return nil, err
	}
	c := &quotaController{
		client: client,
		quotas: coreinformers.NewResourceQuotaInformer(client, metav1.NamespaceAll, 0,
			cache.Indexers{cache.NamespaceIndex: cache.MetaNamespaceIndexFunc}),
		queue: workqueue.NewTypedRateLimitingQueue(workqueue.DefaultTypedControllerRateLimiter[recount]()),
	}
	context.AfterFunc(ctx, c.queue.ShutDown)
	if c.kinds, err = newQuotaKinds(ctx, cfg, client, c.changed); err != nil {
		return nil, err
	}
	// The evaluator of ResourceClaims would watch three kinds from the start.
	c.stock, err = core.NewEvaluators(c.kinds.lister, nil,
		func(r schema.GroupVersionResource) bool { return r.Group == corev1.GroupName })
	if err != nil {
		return nil, err
	}
	_, err = c.quotas.AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc:    func(obj any) { c.observe(nil, obj) },
		UpdateFunc: c.observe,
		DeleteFunc: func(obj any) {
			if key, err := cache.DeletionHandlingMetaNamespaceKeyFunc(obj); err == nil {
				c.queue.Add(recount{key: key})
			}
		},
	})
	return func() {
		var worker sync.WaitGroup
		worker.Go(func() { c.work(ctx) })
		c.quotas.RunWithContext(ctx)
		worker.Wait()
	}, err
}

// observe counts at once for a quota that is new, or has new limits.
func (c *quotaController) observe(before, after any) {
	was, _ := before.(*corev1.ResourceQuota)
	if q, ok := after.(*corev1.ResourceQuota); ok {
		c.enqueue(q, was == nil || was.UID != q.UID || !quota.Equals(was.Spec.Hard, q.Spec.Hard))
	}
}

// changed recounts the quotas of a namespace, or of all.
func (c *quotaController) changed(namespace string, urgent bool) {
	quotas := c.quotas.GetIndexer().List()
	if namespace != metav1.NamespaceAll {
		quotas, _ = c.quotas.GetIndexer().ByIndex(cache.NamespaceIndex, namespace) // The index exists.
	}
	for _, obj := range quotas {
		if q, ok := obj.(*corev1.ResourceQuota); ok {
			// A kind that has just come to be served cannot wait for its usage.
			c.enqueue(q, urgent || namespace == metav1.NamespaceAll && len(q.Status.Used) < len(q.Spec.Hard))
		}
	}
}

func (c *quotaController) enqueue(q *corev1.ResourceQuota, urgent bool) {
	key := cache.MetaObjectToName(q).String()
	if urgent {
		c.queue.Add(recount{key: key})
		return
	}
	c.queue.AddAfter(recount{key, q.ResourceVersion}, quotaSettleTime)
}

func (c *quotaController) work(ctx context.Context) {
	for {
		item, quit := c.queue.Get()
		if quit {
			return
		}
		err := c.count(ctx, item)
		if err == nil || apierrors.IsNotFound(err) {
			c.queue.Forget(item)
		} else {
			if !apierrors.IsConflict(err) && ctx.Err() == nil {
				klog.ErrorS(err, "Cannot update quota", "quota", item.key)
			}
			c.queue.AddRateLimited(item)
		}
		c.queue.Done(item)
	}
}

func (c *quotaController) count(ctx context.Context, item recount) error {
	obj, _, err := c.quotas.GetStore().GetByKey(item.key)
	q, ok := obj.(*corev1.ResourceQuota)
	if !ok {
		c.kinds.countFor(item.key, func() {})
		return err
	}
	if item.version != "" && item.version != q.ResourceVersion {
		return nil
	}
	evaluators, err := c.evaluators(q)
	if err != nil {
		return err
	}
	var used corev1.ResourceList
	loading := c.kinds.countFor(item.key, func() {
		used, err = quota.CalculateUsage(q.Namespace, q.Spec.Scopes, q.Spec.Hard, generic.NewRegistry(evaluators),
			q.Spec.ScopeSelector)
	})
	if loading {
		return nil
	}
	if err != nil {
		return errors.Wrap(err, "cannot count")
	}
	// Admission refuses everything under a limit whose usage is unknown, such as
	// the first objects of a new kind. So a limit waits for its usage.
	hard := quota.Mask(q.Spec.Hard, quota.ResourceNames(used))
	if quota.Equals(q.Status.Hard, hard) && quota.Equals(q.Status.Used, used) {
		return nil
	}
	q = q.DeepCopy()
	q.Status = corev1.ResourceQuotaStatus{Hard: hard, Used: used}
	_, err = c.client.CoreV1().ResourceQuotas(q.Namespace).UpdateStatus(ctx, q, metav1.UpdateOptions{})
	return err
}

// evaluators adds to the stock ones a counter for each other kind that is served.
func (c *quotaController) evaluators(q *corev1.ResourceQuota) ([]quota.Evaluator, error) {
	evaluators := slices.Clone(c.stock)
	for name := range q.Spec.Hard {
		counted, ok := strings.CutPrefix(string(name), "count/")
		kind := schema.ParseGroupResource(counted)
		if !ok || slices.ContainsFunc(c.stock, func(e quota.Evaluator) bool { return e.GroupResource() == kind }) {
			continue
		}
		resource, served, err := c.kinds.resolve(kind)
		if err != nil {
			return nil, err
		}
		if served {
			evaluators = append(evaluators,
				generic.NewObjectCountEvaluator(kind, generic.ListResourceUsingListerFunc(c.kinds.lister, resource), ""))
		}
	}
	return evaluators, nil
}
