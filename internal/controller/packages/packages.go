// Package packages is the package manager. It pulls Providers, Configurations and Functions, solves their
// dependencies together, checks each new revision before it takes effect, and runs providers as Deployments.
package packages

import (
	"cmp"
	"context"
	stderrors "errors"
	"slices"
	"time"

	"github.com/pkg/errors"
	"golang.org/x/time/rate"
	extv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/dynamic"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	v1 "github.com/tenon-dev/tenon/apis/apiextensions/v1"
	"github.com/tenon-dev/tenon/apis/apiextensions/v1alpha1"
	pkgv1 "github.com/tenon-dev/tenon/apis/pkg/v1"
	"github.com/tenon-dev/tenon/apis/pkg/v1beta1"
	"github.com/tenon-dev/tenon/internal/core/cluster"
	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/runtime/cache"
	"github.com/tenon-dev/tenon/internal/runtime/loop"
	"github.com/tenon-dev/tenon/internal/runtime/status"
	"github.com/tenon-dev/tenon/internal/runtime/workload"
	"github.com/tenon-dev/tenon/internal/xpkg"
)

// fieldManager applies providers' workloads, and the packages that are installed as dependencies.
const fieldManager = object.ManagerPrefix + "packages"

// passTimeout allows for a provider with a thousand CRDs.
const passTimeout = 15 * time.Minute

// everything is the controller's only key, since the versions of all packages are chosen together.
var everything = ctrl.Request{NamespacedName: types.NamespacedName{Name: "packages"}}

// Options configure the package manager.
type Options struct {
	// Namespace has the providers' pods and the pull secrets. After a takeover, CrossplaneNamespace has them.
	Namespace, CrossplaneNamespace string
	Registry                       xpkg.Client
	// ServiceAddress, if set, returns the host:port that webhooks call in place of a Service.
	ServiceAddress func(service types.NamespacedName) (string, error)
}

type reconciler struct {
	status.Reporter
	Options
	// cached has the objects that packages install, without their schemas.
	cached  client.Client
	server  dynamic.Interface
	watches *workload.Watches
	fetcher *fetcher
	// attempts and undone are by the UID of a revision.
	attempts map[types.UID]*attempt
	undone   map[types.UID]*rate.Limiter
	// required has the packages that another has been seen to depend on.
	required sets.Set[types.UID]
}

// Setup adds the package manager to the manager, with the controller that guards packages against deletion.
func Setup(mgr ctrl.Manager, watches *cache.Manager, o Options) error {
	server, err := dynamic.NewForConfigAndClient(mgr.GetConfig(), mgr.GetHTTPClient())
	if err != nil {
		return errors.Wrap(err, "cannot create a client for packages' objects")
	}
	o.CrossplaneNamespace = cmp.Or(o.CrossplaneNamespace, "crossplane-system")
	r := &reconciler{
		Reporter: status.NewReporter(mgr, watches), Options: o, cached: mgr.GetClient(), server: server,
		watches: workload.NewWatches(watches), attempts: map[types.UID]*attempt{}, undone: map[types.UID]*rate.Limiter{},
	}
	r.fetcher = newFetcher(watches, r.watches.Wake, mgr.GetLogger().WithName("packages"))
	b := ctrl.NewControllerManagedBy(mgr).Named("packages").WatchesRawSource(r.watches.Source(everything))
	for _, kind := range []client.Object{
		&extv1.CustomResourceDefinition{}, &v1alpha1.ManagedResourceDefinition{},
		&v1alpha1.ManagedResourceActivationPolicy{}, &v1.CompositeResourceDefinition{}, &v1.Composition{},
	} {
		b = b.Watches(kind, handler.EnqueueRequestsFromMapFunc(ifPackaged))
	}
	options := controller.Options{
		ReconciliationTimeout: passTimeout, RateLimiter: loop.Backoff[ctrl.Request](100 * time.Millisecond),
	}
	return errors.Wrap(cmp.Or(
		b.WithOptions(loop.ControllerOptions(watches, options)).Complete(r),
		onStop(mgr, r.watches.Close, r.fetcher.close),
		setupGuard(mgr, watches),
	), "cannot set up the package manager")
}

func onStop(mgr ctrl.Manager, cleanups ...func()) error {
	return mgr.Add(manager.RunnableFunc(func(ctx context.Context) error {
		<-ctx.Done()
		for _, cleanup := range cleanups {
			cleanup()
		}
		return nil
	}))
}

// ifPackaged asks for a pass if a package or a revision owns the object.
func ifPackaged(_ context.Context, o client.Object) []ctrl.Request {
	if slices.ContainsFunc(o.GetOwnerReferences(), isPackageOwner) {
		return []ctrl.Request{everything}
	}
	return nil
}

func isPackageOwner(owner metav1.OwnerReference) bool {
	return (object.Ref{APIVersion: owner.APIVersion}).GVK().Group == pkgv1.GroupVersion.Group
}

// A pass is one reconciliation of all packages.
type pass struct {
	*reconciler
	*workload.Pass

	// packages are sorted by age, the oldest first.
	packages []*pkg
	// revisions has those whose package is gone too.
	revisions []*revision
	configs   []v1beta1.ImageConfig
	lock      *lock
	// namespace is that of the providers' pods.
	namespace string
}

// Reconcile implements reconcile.Reconciler. No step waits for a registry.
func (r *reconciler) Reconcile(ctx context.Context, _ ctrl.Request) (ctrl.Result, error) {
	p := &pass{reconciler: r, Pass: &workload.Pass{
		Watches: r.watches, Client: r.cached, Label: object.LabelProviderRuntime, Manager: fieldManager, Now: r.Clock.Now(),
	}}
	if err := p.load(); err != nil {
		return ctrl.Result{}, status.Of(err).Err()
	}
	errs := []error{p.releaseRevisions(ctx)}
	for _, pk := range p.packages {
		pk.fail(p.prepare(ctx, pk))
	}
	errs = append(errs, p.resolve(ctx))
	for _, pk := range p.packages {
		if pk.changing() {
			pk.fail(p.activate(ctx, pk))
		}
	}
	for _, pk := range p.packages {
		errs = append(errs, errors.Wrap(p.maintain(ctx, pk), pk.String()))
	}
	errs = append(errs, p.writeLock(ctx), p.removeUnneeded(ctx))

	// A pass that was cut short has not read all that it needs.
	if !slices.ContainsFunc(errs, func(err error) bool { return status.Of(err).Silent }) {
		r.watches.Trim()
		r.fetcher.trim()
	}
	if slices.ContainsFunc(errs, status.LostRace) {
		p.WakeAt(r.Clock.Now().Add(firstRetry)) // The winner may be an object that no package owns yet.
	}
	errs = slices.DeleteFunc(errs, func(err error) bool {
		return errors.Is(err, cluster.ErrLoading) || status.LostRace(err) // A watch starts the next pass.
	})
	if err := stderrors.Join(errs...); err != nil {
		return ctrl.Result{}, err
	}
	return ctrl.Result{RequeueAfter: p.Sleep(r.Clock.Now())}, nil
}

// maintain keeps in order what a package has installed, and reports on it.
func (p *pass) maintain(ctx context.Context, pk *pkg) error {
	switch {
	case pk.DeletionTimestamp != nil:
		return nil
	case pk.paused():
		return p.reportPaused(ctx, pk)
	case !pk.pulled():
		return p.saveStatus(ctx, pk)
	}
	var h health
	switch {
	case pk.running == nil || pk.replaced():
	case pk.running.paused():
		h.objects = status.Waitingf(string(pkgv1.ReasonUnknownHealth), "%s is paused", pk.running)
	default:
		h.objects = cmp.Or(p.repair(ctx, pk), pk.unmet)
	}
	if err := p.deactivateOthers(ctx, pk); err != nil {
		return err
	}
	if pk.kind == providers && !pk.replaced() {
		h.runtime = p.runProvider(ctx, pk, status.Of(h.objects).State != status.Waiting)
	}
	for _, err := range []error{pk.problem, h.objects, h.runtime} {
		if status.Of(err).Silent {
			return err
		}
	}
	if err := cmp.Or(p.report(ctx, pk, h), p.prune(ctx, pk)); err != nil {
		return err
	}
	return cmp.Or(status.Of(pk.problem).Err(), status.Of(h.objects).Err(), status.Of(h.runtime).Err())
}
