package definition

import (
	"context"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	corev1 "k8s.io/api/core/v1"
	ctrl "sigs.k8s.io/controller-runtime"

	v1 "github.com/tenon-dev/tenon/apis/apiextensions/v1"
	"github.com/tenon-dev/tenon/internal/core/serving"
)

// follow runs the role's loops for whatever the first shard's leader serves, and writes
// nothing. That is all that another shard does with XRDs. On a standby, it keeps the
// watches loaded until the replica leads.
func (s *server) follow(ctx context.Context, req ctrl.Request) (ctrl.Result, error) {
	s.following.Lock()
	defer s.following.Unlock()
	if s.leads {
		return ctrl.Result{}, nil
	}
	xrd, err := s.get(ctx, req)
	if xrd != nil {
		xrd, err = s.served(ctx, xrd)
	}
	if err != nil {
		return ctrl.Result{}, err
	}
	if xrd == nil {
		s.runner.Stop(req.Name)
		return ctrl.Result{}, nil
	}
	return ctrl.Result{}, s.runner.Start(xrd)
}

// served returns the XRD as its CRDs serve it, or nil.
func (s *server) served(ctx context.Context, xrd *XRD) (*XRD, error) {
	current := true
	conditions := []xpv2.ConditionType{v1.TypeEstablished, s.condition}
	for i, role := range []*serving.Role{serving.Composite, s.role} {
		crd, err := role.Owned(ctx, s.cached, xrd)
		if err != nil {
			return nil, err
		}
		// A CRD of Crossplane's is not served until the leader has taken it over, or said why not.
		c := xrd.Status.GetCondition(conditions[i])
		reported := c.Status == corev1.ConditionFalse && c.ObservedGeneration == xrd.Generation
		if crd != nil && !serving.Generated(crd) && !reported && xrd.DeletionTimestamp == nil {
			return nil, nil
		}
		current = current && serving.Accepted(xrd, crd) && role.Current(xrd, crd)
	}
	if current {
		return xrd, nil
	}
	return s.role.LastValid(ctx, s.cached, xrd)
}
