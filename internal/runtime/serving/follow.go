package serving

import (
	"context"

	"github.com/pkg/errors"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	v1 "github.com/tenon-dev/tenon/apis/apiextensions/v1"
)

// Follow runs the role's controllers for whatever the first shard's leader
// serves, and writes nothing. That is all that another shard does with XRDs, and
// it keeps a standby warm until it serves them itself.
func (s *Server) Follow(mgr ctrl.Manager) error {
	err := s.newController(mgr, "follow-"+s.role.Plural, controller.Options{NeedLeaderElection: new(false)}).
		Complete(reconcile.Func(s.follow))
	return errors.Wrapf(err, "cannot set up the controller that follows %s", s.role.Plural)
}

func (s *Server) follow(ctx context.Context, req ctrl.Request) (ctrl.Result, error) {
	s.following.Lock()
	defer s.following.Unlock()
	if s.leads {
		return ctrl.Result{}, nil
	}
	served, err := s.served(ctx, req)
	if err != nil {
		return ctrl.Result{}, err
	}
	if served == nil {
		s.runner.Stop(req.Name)
		return ctrl.Result{}, nil
	}
	return ctrl.Result{}, s.runner.Start(served)
}

// lead ends the following, once this replica's own controller has begun.
func (s *Server) lead() {
	s.following.Lock()
	defer s.following.Unlock()
	s.leads = true
}

// served returns the XRD as its CRDs serve it, or nil.
func (s *Server) served(ctx context.Context, req ctrl.Request) (*v1.CompositeResourceDefinition, error) {
	xrd := &v1.CompositeResourceDefinition{}
	err := s.client.Get(ctx, req.NamespacedName, xrd)
	if apierrors.IsNotFound(err) {
		return nil, nil
	}
	if err != nil {
		return nil, errors.Wrap(err, "cannot get the XRD")
	}
	current := true
	for _, role := range []*Role{Composite, s.role} {
		crd, err := role.Owned(ctx, s.client, xrd)
		if err != nil {
			return nil, err
		}
		// One of Crossplane's waits until the leader has taken it over, or said why not.
		c := xrd.Status.GetCondition(role.condition)
		refused := c.Status == corev1.ConditionFalse && c.ObservedGeneration == xrd.Generation
		if crd != nil && crd.Annotations[annotationDefinition] == "" && !refused && xrd.DeletionTimestamp == nil {
			return nil, nil
		}
		current = current && Accepted(xrd, crd) && role.Current(xrd, crd)
	}
	if current {
		return xrd, nil
	}
	return s.lastValid(ctx, xrd)
}
