// Package offered serves the claims that XRDs offer. Deleting them is the
// definition controller's job, which has to order it with the composites.
package offered

import (
	"context"

	"github.com/pkg/errors"
	corev1 "k8s.io/api/core/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/tenon-dev/tenon/apis/apiextensions/v1"
	"github.com/tenon-dev/tenon/internal/runtime/loop"
	"github.com/tenon-dev/tenon/internal/runtime/replica"
	"github.com/tenon-dev/tenon/internal/runtime/serving"
)

type reconciler struct {
	cache  client.Reader
	server *serving.Server
}

// Setup adds the controller to the manager.
func Setup(mgr ctrl.Manager, role replica.Role, claims *loop.Runner) error {
	server, err := serving.NewServer(mgr, serving.Claim, claims)
	if err == nil && role.Elected {
		err = server.Follow(mgr)
	}
	if err != nil || !role.First() {
		return err
	}
	r := &reconciler{cache: mgr.GetClient(), server: server}
	err = server.NewController(mgr, "offered").WatchesRawSource(claims.Source()).Complete(r)
	return errors.Wrap(err, "cannot set up the offered controller")
}

func (r *reconciler) Reconcile(ctx context.Context, req ctrl.Request) (ctrl.Result, error) {
	xrd, err := r.server.Load(ctx, req)
	switch {
	case xrd == nil:
		return ctrl.Result{}, err
	case !xrd.OffersClaim():
		// An earlier XRD of this name may have offered one.
		return ctrl.Result{}, r.server.Release(ctx, xrd)
	case xrd.DeletionTimestamp != nil:
		return r.withdraw(ctx, xrd)
	default:
		return r.server.Report(ctx, xrd, r.offer(ctx, xrd))
	}
}

// offer lets the claim follow the composite's CRD. Were it to go ahead, claims
// could create objects of a kind that is not ours, or at a version that is not
// served.
func (r *reconciler) offer(ctx context.Context, xrd *v1.CompositeResourceDefinition) serving.Outcome {
	composite, err := serving.Composite.Owned(ctx, r.cache, xrd)
	if err != nil {
		return serving.Failed("cannot read the composite's CRD", err)
	}
	if serving.Accepted(xrd, composite) {
		return r.server.Serve(ctx, xrd)
	}
	c := xrd.Status.GetCondition(v1.TypeEstablished)
	if c.Status != corev1.ConditionFalse || c.ObservedGeneration != xrd.Generation {
		// The definition controller is about to write the CRD, or say why not.
		return serving.Unchanged()
	}
	if problem := r.server.CatchUp(ctx, xrd, composite); problem != nil {
		return r.server.ServeLastValid(ctx, xrd, *problem)
	}
	return r.server.ServeLastValid(ctx, xrd, serving.Outcome{Reason: c.Reason, Message: "the composite is not established; the Established condition says why"})
}

// withdraw keeps claims reconciled until their CRD is gone, since each has a
// finalizer to be removed.
func (r *reconciler) withdraw(ctx context.Context, xrd *v1.CompositeResourceDefinition) (ctrl.Result, error) {
	crd, err := serving.Claim.Owned(ctx, r.cache, xrd)
	if err != nil {
		return ctrl.Result{}, err
	}
	if crd == nil {
		return ctrl.Result{}, r.server.Release(ctx, xrd)
	}
	waiting := serving.Claim.Terminating("the XRD is being deleted; the Established condition says what that waits for")
	return r.server.Report(ctx, xrd, r.server.ServeLastValid(ctx, xrd, waiting))
}
