package binding

import (
	"context"

	"github.com/tenon-dev/tenon/apis/catalog/v1alpha1"
	"github.com/tenon-dev/tenon/internal/catalog/controllers/base"
	"github.com/tenon-dev/tenon/internal/catalog/params"
	"github.com/tenon-dev/tenon/internal/runtime/status"
)

// maxRetired bounds the bindings that may pile up at a broker.
const maxRetired = 8

// A request holds what is needed to ask for the next binding.
type request struct {
	v1alpha1.Properties
	class      *v1alpha1.ServiceClass
	plan       *v1alpha1.ServicePlan
	parameters params.Parameters
}

// obtain takes the next step towards having credentials that are stored, match the spec, and are
// not due for renewal.
func (p *pass) obtain(ctx context.Context) (err error) {
	s := p.status
	var r request
	r.parameters, err = p.Parameters(p.spec.Order)
	r.Properties = v1alpha1.Properties{
		ParametersDigest: r.parameters.Digest, SecretsDigest: r.parameters.SecretsDigest,
		UpdateRequests: p.spec.UpdateRequests,
	}
	p.outdated = err != nil || s.Current != nil && !base.SameRequest(s.Current.Properties, r.Properties)
	if c := s.Pending; c != nil && c.Operation != nil &&
		(c.Operation.AcceptedTime != nil || c.Operation.Type == v1alpha1.OperationFetch && !c.Adopted) {
		return p.pollOrFetch(ctx, r.Properties)
	}
	if err != nil {
		return err
	}
	if c := s.Pending; c != nil && !base.SameRequest(c.Properties, r.Properties) {
		// The spec has changed, so the earlier request, whose outcome is unknown, cannot be repeated.
		p.dropPending()
	}
	if !p.needsCredentials() {
		p.dropPending()
		s.LastFailure = nil
		return nil
	}
	if base.GaveUp(&s.LastFailure, r.Properties) {
		return nil
	}
	if err := p.resolve(&r); err != nil {
		return err
	}
	return p.send(ctx, r)
}

// needsCredentials reports whether the Binding needs new credentials. It asks for passes at the
// times when the current ones are due for renewal and expire.
func (p *pass) needsCredentials() bool {
	c := p.status.Current
	if c == nil || p.responseLost() || p.outdated {
		return true
	}
	if c.ExpiresAt != nil && !p.expired(c) {
		p.WakeAt(c.ExpiresAt.Time)
	}
	return c.RenewAt != nil && p.Reached(c.RenewAt.Time)
}

// responseLost reports whether the stored responses lack that of the current binding.
func (p *pass) responseLost() bool {
	if p.status.Current == nil {
		return false
	}
	_, kept := p.responses.byID[p.status.Current.ExternalID]
	return !kept
}

// resolve finds the Instance's class and plan. It fails if the Instance cannot be bound now.
func (p *pass) resolve(r *request) error {
	i, err := p.instance()
	if err != nil {
		return err
	}
	if r.class, err = p.GetClass(i.Status.InstanceRecord); err != nil {
		return err
	}
	if r.plan, err = p.GetPlan(i.Status.InstanceRecord); err != nil {
		return err
	}
	notNow := func(why string) error {
		return status.Waitingf(v1alpha1.ReasonErrorInstanceNotReady, "Instance %s %s", i.Name, why)
	}
	switch {
	case r.class == nil || r.plan == nil:
		return notNow("has a plan that its Broker does not offer")
	case !r.plan.Spec.Bindable:
		return status.Waitingf(v1alpha1.ReasonErrorNonbindableServiceClass, "plan %q of class %q cannot be bound",
			r.plan.Spec.ExternalName, r.class.Spec.ExternalName)
	case p.status.Pending != nil && p.status.Pending.Operation != nil:
		// A request that may have been sent is repeated whatever the Instance's state.
		return nil
	case i.DeletionTimestamp != nil && p.status.Current == nil:
		return notNow("is being deleted")
	case i.Status.Unusable:
		return notNow("is unusable, according to its broker")
	case i.Status.Operation != nil && i.Status.Operation.AcceptedTime != nil:
		return notNow("is being updated")
	case len(p.status.Retired) >= maxRetired:
		return status.Waitingf(v1alpha1.ReasonBinding, "waiting for %d earlier bindings to be unbound", maxRetired)
	}
	return nil
}

// next returns the binding to ask for: the pending one, or a new one.
func (p *pass) next(r request) *v1alpha1.Credential {
	s := p.status
	if s.Pending != nil && s.Pending.Operation != nil {
		return s.Pending
	}
	c := &v1alpha1.Credential{ExternalID: p.Ref().NewID(), Properties: r.Properties}
	switch {
	case s.Current == nil && p.spec.ExternalID != "":
		c.ExternalID, c.Adopted = p.spec.ExternalID, true
	case s.Pending != nil:
		c.ExternalID = s.Pending.ExternalID
	}
	// A successor inherits its parameters, so new ones need a plain bind.
	if s.Current != nil && r.plan.Spec.BindingRotatable && !p.expired(s.Current) && !p.responseLost() &&
		s.Current.Properties.ParametersDigest == r.ParametersDigest {
		c.PredecessorID = s.Current.ExternalID
	}
	return c
}

// send makes the request for new credentials, if it is due.
func (p *pass) send(ctx context.Context, r request) error {
	s := p.status
	if s.Current == nil && len(s.Retired) > 0 {
		// The orphan of a failed first bind is unbound before the next try.
		return nil
	}
	c := p.next(r)
	refetch := p.responseLost() && s.Pending == nil && !p.outdated && r.class.Spec.BindingsRetrievable
	if refetch {
		c = s.Current
	} else if !c.Adopted && c.PredecessorID == "" {
		if err := r.parameters.Check(r.plan.Spec.BindingCreateParameterSchema); err != nil {
			return err
		}
	}
	// Do not ask for the first credentials while the name of their Secret is taken.
	if _, err := p.secretSlot(); err != nil && s.Current == nil && c.Operation == nil {
		return err
	}
	session, err := p.open(c)
	if err != nil || !session.Attempt(r.Properties).Due() {
		return err
	}
	if err := p.checkResponses(ctx); err != nil {
		return err
	}
	s.InstanceID = session.Resource.InstanceID
	switch {
	case refetch:
		return p.refetch(ctx, session, r)
	case c.Adopted && r.class.Spec.BindingsRetrievable:
		s.Pending = c
		return p.fetch(ctx, session)
	}
	return p.bind(ctx, session, r, c)
}
