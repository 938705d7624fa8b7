// Package definition is the controller of XRDs. It keeps their CRDs current, runs the
// loops of their composites and claims, guards an XRD that has instances against
// deletion, and takes a deleted one apart in order. It guards other CRDs too: those
// of protected resources, and Tenon's own.
package definition

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	extv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	ctrl "sigs.k8s.io/controller-runtime"

	v1 "github.com/tenon-dev/tenon/apis/apiextensions/v1"
	"github.com/tenon-dev/tenon/internal/core/serving"
	"github.com/tenon-dev/tenon/internal/runtime/status"
)

type reconciler struct {
	*clients
	composites, claims *server
	// sharded is set when other shards have instances too.
	sharded bool
}

// servers returns both servers, in the order in which their objects are deleted.
func (r *reconciler) servers() []*server { return []*server{r.claims, r.composites} }

// define serves an XRD's composite, and takes a deleted XRD apart.
func (r *reconciler) define(ctx context.Context, req ctrl.Request) (ctrl.Result, error) {
	s := r.composites
	xrd, err := s.load(ctx, req)
	if xrd == nil {
		return ctrl.Result{}, err
	}
	if xrd.DeletionTimestamp == nil {
		return s.serve(ctx, xrd)
	}
	// The composites' loop must know of the deletion before any of them goes.
	_, _ = s.runLastValid(ctx, xrd) // serveLastValid reports a failure.
	if err := r.tearDown(ctx, xrd); err != nil {
		// Composites have finalizers, so their loop runs to the end.
		return s.serveLastValid(ctx, xrd, status.Of(err))
	}
	return ctrl.Result{}, s.release(ctx, xrd)
}

// offer serves an XRD's claim. The claim's CRD follows the composite's. Were it to go
// ahead, claims could create objects of a kind that is not ours, or at a version that is
// not served.
func (r *reconciler) offer(ctx context.Context, req ctrl.Request) (ctrl.Result, error) {
	s := r.claims
	xrd, err := s.load(ctx, req)
	switch {
	case xrd == nil:
		return ctrl.Result{}, err
	case !xrd.OffersClaim():
		// An earlier XRD of this name may have offered one.
		return ctrl.Result{}, s.release(ctx, xrd)
	case xrd.DeletionTimestamp != nil:
		return r.withdraw(ctx, xrd)
	}
	composite, err := serving.Composite.Owned(ctx, r.cached, xrd)
	if err != nil {
		return s.report(ctx, xrd, nil, status.RequestFailed("cannot read the composite's CRD", err))
	}
	if serving.Accepted(xrd, composite) {
		return s.serve(ctx, xrd)
	}
	c := xrd.Status.GetCondition(v1.TypeEstablished)
	if c.Status != corev1.ConditionFalse || c.ObservedGeneration != xrd.Generation {
		return ctrl.Result{}, nil // define is about to write the CRD, or to say why not.
	}
	if err := s.catchUp(ctx, xrd, composite); err != nil {
		return s.serveLastValid(ctx, xrd, status.Of(err))
	}
	return s.serveLastValid(ctx, xrd,
		waiting(c.Reason, "the composite is not established; the Established condition says why"))
}

// withdraw keeps the claims of a deleted XRD reconciled until their CRD is gone, since
// each has a finalizer to be removed. It is define that deletes them.
func (r *reconciler) withdraw(ctx context.Context, xrd *XRD) (ctrl.Result, error) {
	crd, err := serving.Claim.Owned(ctx, r.cached, xrd)
	if err != nil {
		return ctrl.Result{}, err
	}
	if crd == nil {
		return ctrl.Result{}, r.claims.release(ctx, xrd)
	}
	return r.claims.serveLastValid(ctx, xrd,
		waiting(v1.ReasonTerminatingClaim, "the XRD is being deleted; the Established condition says what that waits for"))
}

type (
	// An XRD defines a kind of composite, and perhaps one of claim.
	XRD = v1.CompositeResourceDefinition
	// A CRD has the API server serve one of those kinds.
	CRD = extv1.CustomResourceDefinition
)
