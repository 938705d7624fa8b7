package controller

import (
	"cmp"
	"context"

	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	v1 "github.com/tenon-dev/tenon/apis/apiextensions/v1"
	"github.com/tenon-dev/tenon/internal/admin/install"
	"github.com/tenon-dev/tenon/internal/catalog/controllers"
	"github.com/tenon-dev/tenon/internal/catalog/osb/server"
	"github.com/tenon-dev/tenon/internal/controller/activation"
	"github.com/tenon-dev/tenon/internal/controller/claim"
	"github.com/tenon-dev/tenon/internal/controller/composite"
	"github.com/tenon-dev/tenon/internal/controller/consent"
	"github.com/tenon-dev/tenon/internal/controller/conversion"
	"github.com/tenon-dev/tenon/internal/controller/definition"
	"github.com/tenon-dev/tenon/internal/controller/function"
	"github.com/tenon-dev/tenon/internal/controller/operation"
	"github.com/tenon-dev/tenon/internal/controller/packages"
	"github.com/tenon-dev/tenon/internal/controller/policy"
	"github.com/tenon-dev/tenon/internal/controller/revision"
	"github.com/tenon-dev/tenon/internal/controller/rollout"
	"github.com/tenon-dev/tenon/internal/controller/usage"
	"github.com/tenon-dev/tenon/internal/core/selection"
	"github.com/tenon-dev/tenon/internal/pipeline"
	"github.com/tenon-dev/tenon/internal/runtime/cache"
	"github.com/tenon-dev/tenon/internal/runtime/loop"
	"github.com/tenon-dev/tenon/internal/runtime/programs"
	"github.com/tenon-dev/tenon/internal/runtime/status"
)

// setup adds the controllers to the manager. What they start at run time goes
// on until stop is called.
func setup(ctx context.Context, mgr manager.Manager, o Options) (stop func(), err error) {
	watches, err := cache.NewManager(mgr.GetConfig(), mgr.GetHTTPClient(), mgr.GetLogger().WithName("watch"))
	if err != nil {
		return nil, err
	}
	if err := watches.FollowCRDs(ctx, mgr.GetCache()); err != nil {
		return nil, err
	}
	watches.Share, watches.Idle, watches.Clock = o.Replica.Share, o.Idle, cmp.Or(o.Clock, watches.Clock)
	if o.LeaderElection {
		watches.Elected = mgr.Elected()
	}
	setupMetrics(ctx, mgr, watches, o)
	functions, err := function.New(ctx, mgr, watches, o.Functions)
	if err != nil {
		return nil, err
	}
	fns := functions.Functions(ctx)
	compile := func(rev *v1.CompositionRevision) (*pipeline.Program, error) {
		return pipeline.CompileRevision(rev, fns)
	}
	compositions, err := programs.NewCache(ctx, mgr.GetCache(), compile)
	if err != nil {
		return nil, err
	}
	precedents := &selection.PrecedentCache{Clock: clock.RealClock{}}
	selector := selection.Selector{Source: compositions, Verb: "create", Precedents: precedents}
	policies, err := policy.NewRegistry(ctx, mgr, watches, selector, o.server)
	if err != nil {
		return nil, err
	}
	reporter, err := status.NewCoreReporter(ctx, mgr, watches)
	if err != nil {
		return nil, err
	}
	own, err := installation(o)
	if err != nil {
		return nil, err
	}

	webhook, err := conversion.Setup(mgr, watches, conversion.Options{
		Address: o.ConversionAddress, Namespace: cmp.Or(o.Functions.Namespace, function.DefaultNamespace),
	})
	if err != nil {
		return nil, err
	}

	composites := loop.NewRunner(watches, composite.Role(policies.Platform, reporter), mgr.Elected(),
		mgr.GetLogger().WithName("composite"))
	claims := loop.NewRunner(watches, claim.Role(policies.Platform, mgr.GetAPIReader(), reporter), mgr.Elected(),
		mgr.GetLogger().WithName("claim"))
	operations := &operation.Controllers{}
	stop = func() {
		claims.Close()
		composites.Close()
		operations.Drain()
		functions.Close()
	}

	ready := &readiness{
		cache: mgr.GetCache(), watches: watches, composites: composites, claims: claims, started: o.Started,
	}
	// The loops must have stopped by the time that the Lease is given up.
	stopper := manager.RunnableFunc(func(ctx context.Context) error {
		<-ctx.Done()
		stop()
		return nil
	})
	err = cmp.Or(
		ready.setup(mgr),
		compositions.OnChange(ctx, composites.Wake),
		functions.Setup(func(name string) { compositions.Forget(name, composites.Wake) }),
		definition.Setup(mgr, watches, composites, claims, own, webhook.Point),
		policies.Setup(ctx, composites, claims),
		activation.Setup(ctx, mgr, watches),
		mgr.Add(stopper))
	if err == nil && watches.Share.First() {
		err = cmp.Or(
			controllers.Setup(mgr, watches),
			rollout.Setup(ctx, mgr, watches),
			consent.Setup(ctx, mgr, watches, policies.Platform),
			usage.Setup(mgr, watches),
			operations.Setup(ctx, mgr, watches, fns, policies.Platform, reporter),
			packages.Setup(mgr, watches, packages.Options{
				Namespace: cmp.Or(o.Functions.Namespace, function.DefaultNamespace), CrossplaneNamespace: o.CrossplaneNamespace,
				Registry: o.Registry, ServiceAddress: o.ServiceAddress,
			}),
			revision.Setup(mgr, watches, compile, functions.Callers()...),
			mgr.Add(preloader{watches}))
	}
	if err != nil {
		return nil, err
	}
	return stop, server.Setup(ctx, mgr, watches, o.Broker)
}

func installation(o Options) (definition.Installation, error) {
	own := definition.Installation{Namespace: o.namespace()}
	crds, err := install.CRDs()
	for _, crd := range crds {
		own.CRDs = append(own.CRDs, crd.GetName())
	}
	return own, err
}
