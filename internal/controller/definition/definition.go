// Package definition serves the composites that XRDs define, guards an XRD that
// has instances against deletion, and takes a deleted one apart in order.
package definition

import (
	"context"

	"github.com/pkg/errors"
	"k8s.io/client-go/metadata"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/tenon-dev/tenon/internal/runtime/loop"
	"github.com/tenon-dev/tenon/internal/runtime/replica"
	"github.com/tenon-dev/tenon/internal/runtime/serving"
)

// A kind is one of an XRD's two kinds, with the runner of its controllers.
type kind struct {
	role   *serving.Role
	runner *loop.Runner
}

type reconciler struct {
	client client.Client
	server *serving.Server

	// kinds is in the order of deletion.
	kinds []kind

	// Nothing is destroyed on a cache's word: deletion asks the server.
	uncached  client.Reader
	instances metadata.Interface
}

// Setup adds the controller and its guard to the manager.
func Setup(mgr ctrl.Manager, role replica.Role, composites, claims *loop.Runner) error {
	instances, err := metadata.NewForConfigAndClient(mgr.GetConfig(), mgr.GetHTTPClient())
	if err != nil {
		return errors.Wrap(err, "cannot create a metadata client")
	}
	server, err := serving.NewServer(mgr, serving.Composite, composites)
	if err == nil && role.Elected {
		err = server.Follow(mgr)
	}
	if err != nil {
		return err
	}
	kinds := []kind{{serving.Claim, claims}, {serving.Composite, composites}}
	complete := func(name string, r reconcile.Reconciler) error {
		err := server.NewController(mgr, name).WatchesRawSource(composites.Source()).WatchesRawSource(claims.Source()).Complete(r)
		return errors.Wrapf(err, "cannot set up the %s controller", name)
	}
	g := &guard{client: mgr.GetClient(), kinds: kinds, partial: role.Partial(), instances: instances}
	if err := complete("definition-guard", g); err != nil || !role.First() {
		return err
	}
	return complete("definition", &reconciler{
		client:    mgr.GetClient(),
		server:    server,
		kinds:     kinds,
		uncached:  mgr.GetAPIReader(),
		instances: instances,
	})
}

func (r *reconciler) Reconcile(ctx context.Context, req ctrl.Request) (ctrl.Result, error) {
	xrd, err := r.server.Load(ctx, req)
	if xrd == nil {
		return ctrl.Result{}, err
	}
	if xrd.DeletionTimestamp == nil {
		return r.server.Report(ctx, xrd, r.server.Serve(ctx, xrd))
	}
	// The composites' controller must know of the deletion before any of them goes.
	r.server.ServeLastValid(ctx, xrd, serving.Outcome{})
	waiting := r.tearDown(ctx, xrd)
	if waiting == nil {
		return ctrl.Result{}, r.server.Release(ctx, xrd)
	}
	// Composites have finalizers, so their controller runs to the end.
	return r.server.Report(ctx, xrd, r.server.ServeLastValid(ctx, xrd, *waiting))
}
