// Package function makes each Function callable: in process, at an endpoint, on
// the pods that Crossplane left, or on a Deployment of its own.
package function

import (
	"cmp"
	"context"
	"time"

	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/workqueue"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/source"

	v1 "github.com/tenon-dev/tenon/apis/apiextensions/v1"
	pkgv1 "github.com/tenon-dev/tenon/apis/pkg/v1"
	"github.com/tenon-dev/tenon/internal/core/cluster"
	"github.com/tenon-dev/tenon/internal/pipeline"
	"github.com/tenon-dev/tenon/internal/pipeline/remote"
	"github.com/tenon-dev/tenon/internal/runtime/cache"
	"github.com/tenon-dev/tenon/internal/runtime/loop"
	"github.com/tenon-dev/tenon/internal/runtime/programs"
	"github.com/tenon-dev/tenon/internal/runtime/status"
	"github.com/tenon-dev/tenon/internal/runtime/workload"
)

// DefaultNamespace holds functions' pods and certificates, unless told otherwise.
const DefaultNamespace = "tenon-system"

// everything is the controller's only key. Functions are few and share their
// certificates and watches, so one pass covers them all.
var everything = ctrl.Request{NamespacedName: types.NamespacedName{Name: "functions"}}

// Options configure the Controller.
type Options struct {
	// Namespace holds functions' pods and certificates.
	Namespace string
	// Dial, if set, replaces DNS and TCP for calls to functions.
	Dial remote.Dialer
}

// A Controller keeps Functions running, and routes the calls of pipelines.
type Controller struct {
	status.Reporter
	mgr       ctrl.Manager
	client    client.Client
	statuses  *status.Writer
	namespace string
	pool      *remote.Pool
	manager   *cache.Manager
	watches   *workload.Watches
	kinds     *kinds
	rerouted  func(function string)
}

// New returns a Controller that does nothing until Setup.
func New(ctx context.Context, mgr ctrl.Manager, manager *cache.Manager, o Options) (*Controller, error) {
	schemas, err := newSchemas(mgr)
	if err != nil {
		return nil, err
	}
	kinds, err := newKinds(ctx, mgr, manager, schemas)
	if err != nil {
		return nil, err
	}
	return &Controller{
		Reporter:  status.NewReporter(mgr, manager),
		mgr:       mgr,
		client:    mgr.GetClient(),
		statuses:  status.NewWriter(mgr.GetClient()),
		namespace: cmp.Or(o.Namespace, DefaultNamespace),
		pool: remote.NewPool(remote.Options{
			Schema: schemas.get, Yield: loop.Yield, Busy: cluster.ErrStale, Dial: o.Dial,
		}),
		manager: manager,
		watches: workload.NewWatches(manager),
		kinds:   kinds,
	}, nil
}

// Functions returns what Compositions are compiled against. It answers from the
// cache, but for the first request for a schema.
func (c *Controller) Functions(ctx context.Context) *pipeline.Functions {
	// A program outlives the call that compiled it, so a shutdown must not make
	// a Function look absent.
	ctx = context.WithoutCancel(ctx)
	return &pipeline.Functions{Remote: c.pool.Compile, Schemas: c.kinds, Get: func(name string) *pkgv1.Function {
		return programs.Function(ctx, c.client, name)
	}}
}

// Callers enqueues the Compositions that call a Function, when it changes, and
// those with a Graph, when a kind that any Graph uses does.
func (c *Controller) Callers() []source.Source {
	byName := handler.EnqueueRequestsFromMapFunc(func(ctx context.Context, fn client.Object) []ctrl.Request {
		return c.callersOf(ctx, fn.GetName())
	})
	byKind := source.Func(func(ctx context.Context, queue workqueue.TypedRateLimitingInterface[ctrl.Request]) error {
		c.kinds.onChange(func() {
			for _, request := range c.callersOf(ctx, pipeline.GraphFunction) {
				queue.Add(request)
			}
		})
		return nil
	})
	return []source.Source{source.Kind[client.Object](c.mgr.GetCache(), &pkgv1.Function{}, byName), byKind}
}

func (c *Controller) callersOf(ctx context.Context, function string) []ctrl.Request {
	return loop.Requests(ctx, c.client, &v1.CompositionList{}, func(comp *v1.Composition) bool {
		return pipeline.Calls(&comp.Spec, function)
	})
}

// Setup adds the controller to the manager. It calls rerouted with the name of
// a function whose calls now go elsewhere, or have begun or ceased to be possible,
// and with the graph step's when a kind that a Graph uses has changed.
func (c *Controller) Setup(rerouted func(function string)) error {
	c.rerouted = rerouted
	c.kinds.onChange(func() { rerouted(pipeline.GraphFunction) })
	if err := c.mgr.Add(c.kinds); err != nil {
		return errors.Wrap(err, "cannot follow the kinds that Graphs use")
	}
	all := handler.EnqueueRequestsFromMapFunc(func(context.Context, client.Object) []ctrl.Request {
		return []ctrl.Request{everything}
	})
	err := ctrl.NewControllerManagedBy(c.mgr).
		Named("function").
		Watches(&pkgv1.Function{}, all).
		WatchesRawSource(c.watches.Source(everything)).
		WithOptions(loop.ControllerOptions(c.manager, controller.Options{
			ReconciliationTimeout: time.Minute,
			RateLimiter:           loop.Backoff[ctrl.Request](100 * time.Millisecond),
		})).
		Complete(c)
	return errors.Wrap(err, "cannot set up the function controller")
}

// Close ends the watches and the connections.
func (c *Controller) Close() {
	c.watches.Close()
	c.kinds.queue.ShutDown()
	c.pool.Close()
}
