package server

import (
	"cmp"
	"context"
	"net/http"

	"github.com/pkg/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tenon-dev/tenon/internal/catalog/offering"
	"github.com/tenon-dev/tenon/internal/catalog/osb"
	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/core/xrd"
)

// update takes a new update while an earlier one is pending, since that is how
// a user corrects a value with which the claim cannot become ready.
func (b *broker) update(ctx context.Context, r *request) (reply, error) {
	var body osb.UpdateRequest
	if err := r.decode(&body); err != nil {
		return reply{}, err
	}
	if err := required(map[string]string{"service_id": body.ServiceID}); err != nil {
		return reply{}, err
	}
	if err := checkInput(body.Parameters, body.MaintenanceInfo); err != nil {
		return reply{}, err
	}
	i, err := b.findUsable(ctx, r.instanceID, body.ServiceID)
	if err != nil {
		return reply{}, err
	}

	before, beforeSpec := i.order, object.Map(i.claim.Object, "spec")
	p, err := b.revise(ctx, i, body)
	if err != nil {
		return reply{}, err
	}
	changed := !sameObject(beforeSpec, object.Map(i.claim.Object, "spec"))
	repeated := !changed && i.order.Pending != "" && (body.PlanID != "" || body.Parameters != nil)
	if !changed && !repeated {
		return reply{status: http.StatusOK}, i.saveOrder(ctx, before)
	}
	if err := r.mustAcceptIncomplete(); err != nil {
		return reply{}, err
	}
	// A repeat of an update that has failed gets its time anew.
	if repeated && b.state(i).State == osb.StateInProgress {
		return accepted(opUpdate), i.saveOrder(ctx, before)
	}
	if p != nil {
		if err := b.prepare(ctx, i, *p); err != nil {
			return reply{}, err
		}
	}
	i.order.begin(opUpdate)
	return accepted(opUpdate), i.save(ctx, managerOrders)
}

// revise applies the request to the instance in memory. It returns the plan that
// the instance then has, or nil if it keeps one that has left the catalog.
func (b *broker) revise(ctx context.Context, i *instance, body osb.UpdateRequest) (*plan, error) {
	spec := offering.Merge(object.Map(i.claim.Object, "spec"), body.Parameters)
	i.claim.Object["spec"], i.order.Parameters = spec, offering.Merge(i.order.Parameters, body.Parameters)
	if body.Context != nil {
		i.order.Context = *body.Context
	}

	planID := cmp.Or(body.PlanID, i.order.PlanID)
	p, err := b.plan(ctx, i.service, planID)
	switch {
	case err != nil, planID == i.order.PlanID:
		return p, err
	case p == nil:
		return nil, errNoPlan(i.service)
	}
	if err := b.checkMove(ctx, i, *p); err != nil {
		return nil, err
	}
	i.order.PlanID = planID
	p.choose(spec)
	return p, nil
}

// checkMove lets an instance go only to a class of the Composition that it has,
// since another would replace its resources. The composite is asked, because a
// class may name another Composition by now.
func (b *broker) checkMove(ctx context.Context, i *instance, to plan) error {
	crd, err := b.mustServe(ctx, xrd.CompositeCRDName(i.service.xrd))
	if err != nil {
		return err
	}
	composite, err := b.api.Resource(crd.resource).Get(ctx, object.String(i.claim.Object, "spec", object.FieldResourceRef, "name"), metav1.GetOptions{})
	if err != nil {
		return errors.Wrapf(err, "cannot read the composite of %s", i.ref())
	}
	if to.class == nil || to.composition != (object.Composite{Unstructured: composite}).Choice().Composition {
		return refuse(http.StatusUnprocessableEntity, "plan %s is made of other resources than this instance, so a change would lose its data: provision a new instance", to.name)
	}
	return nil
}

// saveOrder records an update that leaves the spec as it is.
func (i *instance) saveOrder(ctx context.Context, before order) error {
	if before.PlanID == i.order.PlanID && sameObject(before.Parameters, i.order.Parameters) && before.Context == i.order.Context {
		return nil
	}
	return i.save(ctx, managerRecords)
}

// findUsable returns an instance that may be updated or bound.
func (b *broker) findUsable(ctx context.Context, id, serviceID string) (*instance, error) {
	i, err := b.findSettled(ctx, id, serviceID)
	if err != nil {
		return nil, err
	}
	if i == nil {
		return nil, errNoInstance(http.StatusNotFound)
	}
	if err := i.checkService(serviceID); err != nil {
		return nil, err
	}
	if i.deleting() {
		return nil, busy("the instance is being deleted")
	}
	if i.order.Pending == opProvision {
		return nil, busy("the instance is still being provisioned: %s", offering.ProgressOf(i.claim).Cause)
	}
	return i, nil
}

func errNoInstance(status int) error { return refuse(status, "there is no instance with this ID") }
