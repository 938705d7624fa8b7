package binding

import (
	"context"
	"time"

	"github.com/tenon-dev/tenon/apis/catalog/v1alpha1"
	"github.com/tenon-dev/tenon/internal/catalog/controllers/lifecycle"
	"github.com/tenon-dev/tenon/internal/catalog/controllers/offer"
	"github.com/tenon-dev/tenon/internal/catalog/controllers/params"
)

// maxRetired bounds the bindings that may pile up at a broker.
const maxRetired = 8

// A request is what the next binding is asked for with.
type request struct {
	v1alpha1.Properties
	instance   *v1alpha1.Instance
	class      *v1alpha1.ServiceClass
	plan       *v1alpha1.ServicePlan
	parameters params.Parameters
}

// obtain takes the next step towards credentials that are at hand, fresh and
// as the spec asks.
func (p *pass) obtain(ctx context.Context) (err error) {
	s := p.status
	var r request
	r.parameters, err = p.Parameters(p.spec.Order)
	r.Properties = v1alpha1.Properties{ParametersDigest: r.parameters.Digest, SecretsDigest: r.parameters.SecretsDigest, UpdateRequests: p.spec.UpdateRequests}
	p.outdated = err != nil || s.Current != nil && !same(s.Current.Properties, r.Properties)
	if c := s.Pending; c != nil && c.Operation != nil && (c.Operation.AcceptedTime != nil || c.Operation.Type == v1alpha1.OperationFetch && !c.Adopted) {
		return p.follow(ctx, r.Properties)
	}
	if err != nil {
		return err
	}
	if c := s.Pending; c != nil && !same(c.Properties, r.Properties) {
		// A request whose outcome is unknown can no longer be repeated.
		p.dropPending()
	}
	if !p.needed() {
		p.dropPending()
		s.LastFailure = nil
		return nil
	}
	if last := s.LastFailure; last != nil && last.Final != nil {
		if same(*last.Final, r.Properties) {
			return nil
		}
		s.LastFailure = nil
	}
	if err := p.resolve(&r); err != nil {
		return err
	}
	return p.ask(ctx, r)
}

func same(a, b v1alpha1.Properties) bool {
	return a.ParametersDigest == b.ParametersDigest && a.UpdateRequests == b.UpdateRequests
}

// needed reports whether new credentials are, and otherwise sets a timer.
func (p *pass) needed() bool {
	c := p.status.Current
	if c == nil || p.lost() || p.outdated {
		return true
	}
	if c.ExpiresAt != nil && !expired(c) {
		p.WakeAt(c.ExpiresAt.Time)
	}
	if c.RenewAt != nil && time.Now().Before(c.RenewAt.Time) {
		p.WakeAt(c.RenewAt.Time)
		return false
	}
	return c.RenewAt != nil
}

// lost reports whether the vault lacks the current credentials.
func (p *pass) lost() bool {
	if p.status.Current == nil {
		return false
	}
	_, kept := p.vault.answers[p.status.Current.ExternalID]
	return !kept
}

// resolve finds the Instance and its plan, and says why it cannot be bound now.
func (p *pass) resolve(r *request) (err error) {
	if r.instance, err = p.instance(); err != nil {
		return err
	}
	i := r.instance
	if r.class, err = offer.Class(p.Reads, i.Status.InstanceRecord); err != nil {
		return err
	}
	if r.plan, err = offer.Plan(p.Reads, i.Status.InstanceRecord); err != nil {
		return err
	}
	notNow := func(why string) error {
		return lifecycle.Problemf(v1alpha1.ReasonErrorInstanceNotReady, "Instance %s %s", i.Name, why)
	}
	switch {
	case r.class == nil || r.plan == nil:
		return notNow("has a plan that its Broker does not offer")
	case !r.plan.Spec.Bindable:
		return lifecycle.Problemf(v1alpha1.ReasonErrorNonbindableServiceClass, "plan %q of class %q cannot be bound", r.plan.Spec.ExternalName, r.class.Spec.ExternalName)
	case p.status.Pending != nil && p.status.Pending.Operation != nil:
		// What may have been sent is seen through.
		return nil
	case i.DeletionTimestamp != nil && p.status.Current == nil:
		return notNow("is being deleted")
	case i.Status.Unusable:
		return notNow("is unusable, according to its broker")
	case i.Status.Operation != nil && i.Status.Operation.AcceptedTime != nil:
		return notNow("is being updated")
	case len(p.status.Retired) >= maxRetired:
		return lifecycle.Problemf(v1alpha1.ReasonBinding, "waiting for %d earlier bindings to be unbound", maxRetired)
	}
	return nil
}

// next returns the binding to ask for: the pending one, or a new one.
func (p *pass) next(r request) *v1alpha1.Credential {
	s := p.status
	if s.Pending != nil && s.Pending.Operation != nil {
		return s.Pending
	}
	c := &v1alpha1.Credential{ExternalID: p.owner().NewID(), Properties: r.Properties}
	switch {
	case s.Current == nil && p.spec.ExternalID != "":
		c.ExternalID, c.Adopted = p.spec.ExternalID, true
	case s.Pending != nil:
		c.ExternalID = s.Pending.ExternalID
	}
	// A successor inherits its parameters, so new ones need a plain bind.
	if s.Current != nil && r.plan.Spec.BindingRotatable && !expired(s.Current) && !p.lost() && s.Current.Properties.ParametersDigest == r.ParametersDigest {
		c.PredecessorID = s.Current.ExternalID
	}
	return c
}

func (p *pass) ask(ctx context.Context, r request) error {
	s := p.status
	if s.Current == nil && len(s.Retired) > 0 {
		// The orphan goes first.
		return nil
	}
	c := p.next(r)
	refetch := p.lost() && s.Pending == nil && !p.outdated && r.class.Spec.BindingsRetrievable
	if refetch {
		c = s.Current
	} else if !c.Adopted && c.PredecessorID == "" {
		if err := r.parameters.Check(r.plan.Spec.BindingCreateParameterSchema); err != nil {
			return err
		}
	}
	// Credentials that could not be delivered are not asked for.
	if _, err := p.claimSecret(); err != nil && s.Current == nil && c.Operation == nil {
		return err
	}
	x, err := p.open(r.instance, c)
	if err != nil || !x.Attempt(r.Properties).Due() {
		return err
	}
	if err := p.confirmVault(ctx); err != nil {
		return err
	}
	s.InstanceID = r.instance.Status.ExternalID
	switch {
	case refetch:
		return p.refetch(ctx, x, r)
	case c.Adopted && r.class.Spec.BindingsRetrievable:
		s.Pending = c
		return p.fetch(ctx, x)
	}
	return p.bind(ctx, x, r, c)
}
