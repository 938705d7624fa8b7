package controller

import (
	"cmp"
	"context"

	"sigs.k8s.io/controller-runtime/pkg/manager"

	v1 "github.com/tenon-dev/tenon/apis/apiextensions/v1"
	"github.com/tenon-dev/tenon/internal/catalog/controllers"
	"github.com/tenon-dev/tenon/internal/catalog/osb/server"
	"github.com/tenon-dev/tenon/internal/controller/claim"
	"github.com/tenon-dev/tenon/internal/controller/composite"
	"github.com/tenon-dev/tenon/internal/controller/definition"
	"github.com/tenon-dev/tenon/internal/controller/function"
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
	policies, err := policy.NewRegistry(ctx, mgr, watches, selection.Selector{Source: compositions, Verb: "create"})
	if err != nil {
		return nil, err
	}
	events, err := status.NewCoreRecorder(ctx, mgr, watches)
	if err != nil {
		return nil, err
	}

	composites := loop.NewRunner(watches, composite.Role(policies.Platform, events), mgr.Elected(),
		mgr.GetLogger().WithName("composite"))
	claims := loop.NewRunner(watches, claim.Role(policies.Platform, mgr.GetAPIReader(), events), mgr.Elected(),
		mgr.GetLogger().WithName("claim"))
	stop = func() {
		claims.Close()
		composites.Close()
		functions.Close()
	}

	ready := &readiness{
		cache: mgr.GetCache(), watches: watches, composites: composites, claims: claims, started: o.Started,
	}
	steps := []func() error{
		func() error { return ready.setup(mgr) },
		func() error { return compositions.OnChange(ctx, composites.Wake) },
		func() error { return functions.Setup(func(name string) { compositions.Forget(name, composites.Wake) }) },
		func() error { return definition.Setup(mgr, watches, composites, claims) },
		func() error { return policies.Setup(ctx, composites, claims) },
		func() error { return server.Setup(ctx, mgr, watches, o.Broker) },
		// The loops must have stopped by the time that the lease is given up.
		func() error {
			return mgr.Add(manager.RunnableFunc(func(ctx context.Context) error {
				<-ctx.Done()
				stop()
				return nil
			}))
		},
	}
	if watches.Share.First() {
		steps = append(steps,
			func() error { return controllers.Setup(mgr, watches) },
			func() error { return rollout.Setup(mgr, watches) },
			func() error { return usage.Setup(mgr, watches) },
			func() error { return revision.Setup(mgr, watches, compile, functions.Callers()) },
			func() error { return mgr.Add(preloader{watches}) },
		)
	}
	for _, add := range steps {
		if err := add(); err != nil {
			return nil, err
		}
	}
	return stop, nil
}
