package server

import (
	"context"
	"net/http"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tenon-dev/tenon/internal/catalog/osb"
)

func (srv *server) deprovision(ctx context.Context, r *request) (reply, error) {
	i, err := srv.findToDelete(ctx, r)
	if err != nil {
		return reply{}, err
	}
	if err := r.mustAcceptIncomplete(); err != nil || i.deleting() {
		return accepted(opDeprovision), err
	}
	err = i.service.claims.Delete(ctx, i.claim.GetName(), *metav1.NewPreconditionDeleteOptions(string(i.claim.GetUID())))
	if isAbsent(err, i.claim.GetName()) {
		return reply{}, errNoInstance(http.StatusGone)
	}
	// A Usage or a policy objects to the instance's state, not to the request.
	if apierrors.IsForbidden(err) || apierrors.IsInvalid(err) {
		return reply{}, refuse(http.StatusUnprocessableEntity, "the claim cannot be deleted: %v", err)
	}
	return accepted(opDeprovision), writeError(err, i.ref(), http.StatusUnprocessableEntity)
}

// findToDelete returns the instance of a deprovision or an unbind. It accepts any plan_id, since
// after a failed update the platform may name another plan than the claim has.
func (srv *server) findToDelete(ctx context.Context, r *request) (*instance, error) {
	serviceID := r.query(osb.QueryServiceID)
	if err := required(map[string]string{"service_id": serviceID, "plan_id": r.query(osb.QueryPlanID)}); err != nil {
		return nil, err
	}
	i, err := srv.find(ctx, r.instanceID, serviceID)
	if err != nil {
		return nil, err
	}
	if i == nil {
		return nil, errNoInstance(http.StatusGone)
	}
	return i, i.checkService(serviceID)
}
