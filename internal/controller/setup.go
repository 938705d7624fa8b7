package controller

import (
	"cmp"
	"context"

	"github.com/pkg/errors"
	extv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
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
	"github.com/tenon-dev/tenon/internal/runtime/status"
)

// setup adds the controllers to the manager. What they start at run time goes
// on until stop is called.
func setup(ctx context.Context, mgr manager.Manager, o Options) (stop func(), err error) {
	hub, err := newHub(ctx, mgr)
	if err != nil {
		return nil, err
	}
	hub.Share, hub.Idle, hub.Clock = o.Replica.Share, o.Idle, cmp.Or(o.Clock, hub.Clock)
	if o.LeaderElection {
		hub.Elected = mgr.Elected()
	}
	observe(ctx, mgr, hub, o)
	functions, err := function.New(ctx, mgr, hub, o.Functions)
	if err != nil {
		return nil, err
	}
	fns := functions.Functions(ctx)
	compile := func(rev *v1.CompositionRevision) (*pipeline.Program, error) {
		return pipeline.CompileRevision(rev, fns)
	}
	library, err := selection.NewProgramCache(ctx, mgr.GetCache(), compile)
	if err != nil {
		return nil, err
	}
	policies, err := policy.NewRegistry(ctx, mgr, hub)
	if err != nil {
		return nil, err
	}
	events, err := status.NewCoreRecorder(ctx, mgr, hub)
	if err != nil {
		return nil, err
	}

	composites := loop.NewRunner(hub, composite.Role(library, policies, events), mgr.Elected(), mgr.GetLogger().WithName("composite"))
	claims := loop.NewRunner(hub, claim.Role(library, policies, mgr.GetAPIReader(), events), mgr.Elected(), mgr.GetLogger().WithName("claim"))
	stop = func() {
		claims.Close()
		composites.Close()
		functions.Close()
	}

	ready := &readiness{cache: mgr.GetCache(), hub: hub, composites: composites, claims: claims, started: o.Started}
	steps := []func() error{
		func() error { return ready.setup(mgr) },
		func() error { return library.OnChange(ctx, composites.Wake) },
		func() error { return functions.Setup(func(name string) { library.Forget(name, composites.Wake) }) },
		func() error { return definition.Setup(mgr, hub, composites, claims) },
		func() error { return policies.Setup(ctx, composites, claims) },
		func() error { return server.Setup(ctx, mgr, hub, o.Broker) },
		// The loops must have stopped by the time that the lease is given up.
		func() error {
			return mgr.Add(manager.RunnableFunc(func(ctx context.Context) error {
				<-ctx.Done()
				stop()
				return nil
			}))
		},
	}
	if hub.Share.First() {
		steps = append(steps,
			func() error { return controllers.Setup(ctx, mgr, hub) },
			func() error { return rollout.Setup(mgr, hub) },
			func() error { return usage.Setup(mgr, hub) },
			func() error { return revision.Setup(mgr, hub, compile, functions.Callers()) },
			func() error { return mgr.Add(warmth{hub}) },
		)
	}
	for _, add := range steps {
		if err := add(); err != nil {
			return nil, err
		}
	}
	return stop, nil
}

func newHub(ctx context.Context, mgr manager.Manager) (*cache.Manager, error) {
	hub, err := cache.NewManager(mgr.GetConfig(), mgr.GetHTTPClient(), mgr.GetLogger().WithName("watch"))
	if err != nil {
		return nil, err
	}
	crds, err := mgr.GetCache().GetInformer(ctx, &extv1.CustomResourceDefinition{})
	if err != nil {
		return nil, errors.Wrap(err, "cannot watch CRDs")
	}
	_, err = crds.AddEventHandler(hub.CRDHandler())
	return hub, cmp.Or(errors.Wrap(err, "cannot watch CRDs"), cache.IndexCRDs(ctx, mgr.GetCache()))
}
