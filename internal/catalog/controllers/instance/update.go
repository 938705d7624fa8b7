package instance

import (
	"context"

	"k8s.io/utils/ptr"

	"github.com/tenon-dev/tenon/apis/catalog/v1alpha1"
	"github.com/tenon-dev/tenon/internal/catalog/controllers/lifecycle"
	"github.com/tenon-dev/tenon/internal/catalog/controllers/offer"
	"github.com/tenon-dev/tenon/internal/catalog/osb"
	"github.com/tenon-dev/tenon/internal/catalog/osb/client"
)

func (p *pass) update(ctx context.Context) error {
	s := p.status
	if s.Accepted == nil {
		s.Accepted = &v1alpha1.Properties{PlanID: s.PlanID}
	}
	present, err := p.observePlan()
	if err != nil {
		return err
	}
	w, err := p.wish()
	if err != nil {
		return err
	}
	s.ContextOutdated = s.ContextOutdated && w.class.Spec.AllowContextUpdates
	if s.Operation == nil && same(*s.Accepted, w.Properties) {
		s.Accepted = &w.Properties
		// The instance works whether or not the broker takes the news.
		if p.current = true; !s.ContextOutdated || p.gaveUp(w.Properties) {
			s.LastFailure, s.ContextOutdated = nil, false
			return nil
		}
	}
	if p.gaveUp(w.Properties) {
		return nil
	}
	if w.PlanID != s.PlanID && present != nil && !present.Spec.PlanUpdatable {
		return lifecycle.Problemf(v1alpha1.ReasonPlanNotUpdatable, "the broker allows no move from plan %q: set spec.planName back", present.Spec.ExternalName)
	}
	request := p.changes(w)
	if request.Parameters != nil {
		if err := w.parameters.Check(w.plan.Spec.InstanceUpdateParameterSchema); err != nil {
			return err
		}
	}
	x, err := p.open(w.Properties)
	if err != nil || !x.Attempt(w.Properties).Due() {
		return err
	}
	return p.sendUpdate(ctx, x, w, request)
}

// observePlan shows how the catalog now describes the instance's plan.
func (p *pass) observePlan() (*v1alpha1.ServicePlan, error) {
	s := p.status
	plan, err := offer.Plan(p.Reads, s.InstanceRecord)
	if plan == nil {
		return nil, err
	}
	s.PlanName, s.AvailableUpgrade = plan.Spec.ExternalName, nil
	if info := plan.Spec.MaintenanceInfo; info != nil && info.Version != s.Accepted.MaintenanceVersion {
		s.AvailableUpgrade = info
	}
	return plan, err
}

// changes asks for what differs from the accepted state, or from an update that
// the broker may have applied without saying so.
func (p *pass) changes(w wish) *osb.UpdateRequest {
	s := p.status
	accepted := *s.Accepted
	request := &osb.UpdateRequest{
		ServiceID:      s.ServiceID,
		PreviousValues: &osb.PreviousValues{ServiceID: s.ServiceID, PlanID: s.PlanID, MaintenanceInfo: maintenance(accepted.MaintenanceVersion)},
	}
	for _, before := range []v1alpha1.Properties{accepted, p.doubtful()} {
		if before.PlanID != w.PlanID {
			request.PlanID = w.PlanID
		}
		if before.ParametersDigest != w.ParametersDigest || before.UpdateRequests != w.UpdateRequests {
			request.Parameters = w.parameters.All
		}
		if before.PlanID != w.PlanID || before.MaintenanceVersion != w.MaintenanceVersion {
			request.MaintenanceInfo = maintenance(w.MaintenanceVersion)
		}
	}
	return request
}

// doubtful differs from the accepted state wherever the broker's may.
func (p *pass) doubtful() v1alpha1.Properties {
	s := p.status
	doubtful := ptr.Deref(s.Unconfirmed, *s.Accepted)
	if p.doing(v1alpha1.OperationUpdate) {
		return addDoubt(*s.Accepted, doubtful, s.Operation.Properties)
	}
	return doubtful
}

// severalSecrets is a digest that no parameters have.
const severalSecrets = "several"

// addDoubt adds a request to those in doubt. One value other than the accepted
// is enough for each property, since whatever is asked next differs from either.
func addDoubt(accepted, doubtful, sent v1alpha1.Properties) v1alpha1.Properties {
	if doubtful.PlanID == accepted.PlanID {
		doubtful.PlanID, doubtful.PlanName = sent.PlanID, sent.PlanName
	}
	if doubtful.ParametersDigest == accepted.ParametersDigest {
		doubtful.ParametersDigest = sent.ParametersDigest
	}
	if doubtful.UpdateRequests == accepted.UpdateRequests {
		doubtful.UpdateRequests = sent.UpdateRequests
	}
	if doubtful.MaintenanceVersion == accepted.MaintenanceVersion {
		doubtful.MaintenanceVersion = sent.MaintenanceVersion
	}
	switch {
	case doubtful.SecretsDigest == "", doubtful.SecretsDigest == accepted.SecretsDigest:
		doubtful.SecretsDigest = sent.SecretsDigest
	case doubtful.SecretsDigest != sent.SecretsDigest:
		doubtful.SecretsDigest = severalSecrets
	}
	return doubtful
}

func (p *pass) sendUpdate(ctx context.Context, x *lifecycle.Exchange, w wish, request *osb.UpdateRequest) error {
	s := p.status
	origin, err := p.Dialer.Origin(ctx, p.Key.Namespace)
	if err != nil {
		return err
	}
	origin.Context.InstanceName = p.Key.Name
	request.Context = &origin.Context
	// Every update stays in doubt until it is refused, or one succeeds.
	operation, unconfirmed := s.Operation, s.Unconfirmed
	s.Unconfirmed = ptr.To(addDoubt(*s.Accepted, p.doubtful(), w.Properties))
	if operation == nil {
		s.Operation = &v1alpha1.Operation{Type: v1alpha1.OperationUpdate, Properties: w.Properties}
	}
	if err := p.Commit(ctx); err != nil {
		return err
	}

	var response osb.InstanceResponse
	reply, failure, err := x.Send(ctx, func(c *client.Client) (client.Reply, error) { return c.Update(ctx, x.Resource, request, &response) })
	if err != nil {
		return err
	}
	if failure != nil {
		if err := p.hideEarlier(x); err != nil {
			return err
		}
		if failure.Harmless() {
			s.Operation, s.Unconfirmed = operation, unconfirmed
		}
		p.updateFailed(w.Properties, lifecycle.Ending{
			Failure:       x.Failure(v1alpha1.ReasonUpdateInstanceCallFailed, failure),
			Unusable:      !ptr.Deref(failure.Response.InstanceUsable, true),
			NotRepeatable: !ptr.Deref(failure.Response.UpdateRepeatable, !failure.Final()),
		})
		x.Attempt(w.Properties).Backoff(failure.RetryAfter)
		return nil
	}
	p.note(x, response.DashboardURL, response.Metadata)
	if !reply.Async() {
		return p.accept(ctx, w.Properties)
	}
	s.Operation.Properties, s.LastFailure = w.Properties, nil
	x.Accept(s.Operation, reply)
	return nil
}

func (p *pass) updateFailed(want v1alpha1.Properties, end lifecycle.Ending) {
	if end.NotRepeatable {
		end.Failure.Final = &want
	}
	p.status.LastFailure, p.status.Unusable = end.Failure, p.status.Unusable || end.Unusable
}
