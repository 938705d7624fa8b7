package definition

import (
	"context"
	"slices"

	"github.com/pkg/errors"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/metadata"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	v1 "github.com/tenon-dev/tenon/apis/apiextensions/v1"
	"github.com/tenon-dev/tenon/internal/core/serving"
	"github.com/tenon-dev/tenon/internal/runtime/cache"
	"github.com/tenon-dev/tenon/internal/runtime/loop"
	"github.com/tenon-dev/tenon/internal/runtime/status"
)

// workers is generous because a pass mostly waits for a new kind's watches.
const workers = 16

// clients is what the package's controllers share.
type clients struct {
	// point gives a CRD the address of the conversion webhook, if it needs that.
	point func(*CRD) (*CRD, error)
	status.Reporter
	client   client.Client
	statuses *status.Writer
	objects  dynamic.Interface
	metadata metadata.Interface
	// cached and live read CRDs. Nothing is deleted on the word of the cache.
	cached, live serving.Reader
}

// Setup adds the controllers to the manager.
func Setup(
	mgr ctrl.Manager, watches *cache.Manager, compositeLoops, claimLoops *loop.Runner, own Installation,
	point func(*CRD) (*CRD, error),
) error {
	c := &clients{
		point:    point,
		Reporter: status.NewReporter(mgr, watches), client: mgr.GetClient(), statuses: status.NewWriter(mgr.GetClient()),
		cached: cache.CRDReader(mgr.GetClient()), live: cache.CRDReader(mgr.GetAPIReader()),
	}
	var err error
	if c.objects, err = dynamic.NewForConfigAndClient(mgr.GetConfig(), mgr.GetHTTPClient()); err != nil {
		return errors.Wrap(err, "cannot create a dynamic client")
	}
	if c.metadata, err = metadata.NewForConfigAndClient(mgr.GetConfig(), mgr.GetHTTPClient()); err != nil {
		return errors.Wrap(err, "cannot create a metadata client")
	}
	composites := &server{
		clients: c, role: serving.Composite, runner: compositeLoops,
		finalizer: "defined.apiextensions.crossplane.io", eventReason: "EstablishComposite",
		condition: v1.TypeEstablished, watching: v1.ReasonWatchingComposite,
	}
	claims := &server{
		clients: c, role: serving.Claim, companions: serving.Classes, runner: claimLoops,
		finalizer: "offered.apiextensions.crossplane.io", eventReason: "OfferClaim",
		condition: v1.TypeOffered, watching: v1.ReasonWatchingClaim,
	}
	r := &reconciler{clients: c, composites: composites, claims: claims, sharded: watches.Share.Partial()}

	leader := controller.Options{MaxConcurrentReconciles: workers}
	standby := controller.Options{NeedLeaderElection: new(false)}
	both := []*loop.Runner{compositeLoops, claimLoops}
	for _, each := range []struct {
		name      string
		wanted    bool
		options   controller.Options
		reconcile reconcile.Func
		wokenBy   []*loop.Runner
	}{
		{"definition", watches.Share.First(), leader, r.define, both},
		{"offered", watches.Share.First(), leader, r.offer, both[1:]},
		{"definition-guard", true, leader, r.guard, both},
		{"follow-composites", watches.Elected != nil, standby, composites.follow, nil},
		{"follow-claims", watches.Elected != nil, standby, claims.follow, nil},
	} {
		if !each.wanted {
			continue
		}
		b := ctrl.NewControllerManagedBy(mgr).
			Named(each.name).
			For(&XRD{}).
			Watches(&CRD{}, handler.EnqueueRequestsFromMapFunc(c.definitionsOf)).
			WithOptions(loop.ControllerOptions(watches, each.options))
		for _, runner := range each.wokenBy {
			b = b.WatchesRawSource(runner.Source())
		}
		if err := b.Complete(each.reconcile); err != nil {
			return errors.Wrapf(err, "cannot set up the %s controller", each.name)
		}
	}
	if err := setupProtectedGuard(mgr, watches, c); err != nil || !watches.Share.First() {
		return err
	}
	return setupInstallationGuard(mgr, watches, own)
}

// definitionsOf goes by the CRD's name. Its owner would miss a CRD that is in an XRD's way.
func (c *clients) definitionsOf(ctx context.Context, crd client.Object) []ctrl.Request {
	all := &v1.CompositeResourceDefinitionList{}
	return loop.Requests(ctx, c.client, all, func(def *XRD) bool {
		return slices.ContainsFunc(serving.Roles, func(r *serving.Role) bool { return r.CRDName(def) == crd.GetName() })
	})
}
