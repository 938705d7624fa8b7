package binding

import (
	"context"
	"net/http"

	"github.com/tenon-dev/tenon/apis/catalog/v1alpha1"
	"github.com/tenon-dev/tenon/internal/catalog/controllers/credentials"
	"github.com/tenon-dev/tenon/internal/catalog/controllers/lifecycle"
	"github.com/tenon-dev/tenon/internal/catalog/osb"
	"github.com/tenon-dev/tenon/internal/catalog/osb/client"
)

func (p *pass) bind(ctx context.Context, x *lifecycle.Exchange, r request, c *v1alpha1.Credential) error {
	origin, err := p.Dialer.Origin(ctx, p.Key.Namespace)
	if err != nil {
		return err
	}
	first := c.Operation == nil
	c.Operation, p.status.Pending = &v1alpha1.Operation{Type: v1alpha1.OperationBind}, c
	if err := p.Commit(ctx); err != nil {
		return err
	}
	body := &osb.BindRequest{ServiceID: x.Resource.ServiceID, PlanID: x.Resource.PlanID, PredecessorBindingID: c.PredecessorID}
	if c.PredecessorID == "" {
		body.Context, body.Parameters = &origin.Context, r.parameters.All
		body.AppGUID, body.BindResource = origin.NamespaceUID, &osb.BindResource{AppGUID: origin.NamespaceUID}
	}
	var result osb.Binding
	reply, failure, err := x.Send(ctx, func(cl *client.Client) (client.Reply, error) { return cl.Bind(ctx, x.Resource, body, &result) })
	switch {
	case err != nil:
		return err
	case failure != nil:
		p.bindFailed(x, failure, first)
	case reply.Async():
		p.status.LastFailure = nil
		x.Accept(c.Operation, reply)
	case reply.Status != http.StatusOK || len(credentials.Of(result)) > 0 || first && !c.Adopted:
		return p.take(ctx, x, result)
	// What is left is a repeated request, whose credentials went with an answer
	// that was lost.
	case r.class.Spec.BindingsRetrievable:
		c.Operation.Type = v1alpha1.OperationFetch
	default:
		p.failed(&v1alpha1.Failure{Reason: v1alpha1.ReasonBindCallFailed, Message: "the broker has the binding, but does not give its credentials again"}, c.Adopted)
		p.dropPending()
	}
	return nil
}

// take keeps the pending binding's credentials. If they cannot be stored, the next
// bind waits, or a renewal would bind and unbind without a pause.
func (p *pass) take(ctx context.Context, x *lifecycle.Exchange, result osb.Binding) error {
	c := p.status.Pending
	err := p.keep(ctx, answer{c.ExternalID, result})
	if c.Orphan {
		x.Attempt(c.Properties).Backoff(0)
	}
	return err
}

func (p *pass) bindFailed(x *lifecycle.Exchange, failure *client.Error, first bool) {
	c := p.status.Pending
	x.Attempt(c.Properties).Backoff(failure.RetryAfter)
	// A conflict with our own earlier request means that its answer was lost.
	orphaned := !c.Adopted && (failure.Orphans() || !first && failure.Status == http.StatusConflict)
	p.failed(x.Failure(v1alpha1.ReasonBindCallFailed, failure), failure.Final() && !orphaned)
	switch {
	case orphaned:
		p.dropPending()
	// A refusal says nothing about an earlier try.
	case first && failure.Harmless():
		c.Operation = nil
	}
}

// failed notes a failure of the pending binding. A renewal is never given up,
// since no edit would come before the credentials expire.
func (p *pass) failed(failure *v1alpha1.Failure, final bool) {
	if final && (p.status.Current == nil || p.outdated) {
		failure.Final = p.status.Pending.Properties.DeepCopy()
	}
	p.status.LastFailure = failure
}

// dropPending gives the pending binding up. What the broker may have made of it
// is an orphan, unless it is older than this object.
func (p *pass) dropPending() {
	s := p.status
	if c := s.Pending; c != nil && c.Operation != nil && !c.Adopted {
		c.Operation, c.Orphan = nil, true
		s.Retired = append(s.Retired, *c)
	}
	s.Pending = nil
}

// follow sees an asynchronous bind through: it polls, and then fetches.
func (p *pass) follow(ctx context.Context, want v1alpha1.Properties) error {
	c := p.status.Pending
	i, err := p.instance()
	if err != nil {
		return err
	}
	x, err := p.open(i, c)
	if err != nil {
		return err
	}
	if c.Operation.Type == v1alpha1.OperationFetch {
		if !same(c.Properties, want) && p.status.LastFailure != nil {
			p.dropPending()
			return nil
		}
		if !x.Attempt(c.Properties).Due() {
			return nil
		}
		return p.fetch(ctx, x)
	}
	end, err := x.Poll(ctx, c.Operation, v1alpha1.ReasonBindCallFailed, &p.status.LastFailure)
	switch {
	case end == nil:
		return err
	case end.Failure == nil:
		c.Operation = &v1alpha1.Operation{Type: v1alpha1.OperationFetch}
	default:
		x.Attempt(c.Properties).Backoff(0)
		p.failed(end.Failure, true)
		p.dropPending()
	}
	return nil
}

// fetch gets the credentials of the pending binding. A failure is no reason to
// forget the binding.
func (p *pass) fetch(ctx context.Context, x *lifecycle.Exchange) error {
	c := p.status.Pending
	if err := p.Commit(ctx); err != nil {
		return err
	}
	var result osb.Binding
	failure, err := x.Fetch(ctx, &result)
	if err != nil {
		return err
	}
	if failure == nil {
		return p.take(ctx, x, result)
	}
	reason := v1alpha1.ReasonBindCallFailed
	if c.Adopted {
		reason = v1alpha1.ReasonAdoptionFailed
	}
	p.status.LastFailure = x.Failure(reason, failure)
	x.Attempt(c.Properties).Backoff(failure.RetryAfter)
	return nil
}

// refetch asks again for current credentials that the vault has lost.
func (p *pass) refetch(ctx context.Context, x *lifecycle.Exchange, r request) error {
	var result osb.Binding
	failure, err := x.Fetch(ctx, &result)
	switch {
	case err != nil:
		return err
	case failure == nil && len(credentials.Of(result)) > 0:
		p.status.LastFailure = nil
		p.Succeeded()
		p.vault.answers[x.Resource.BindingID] = result
		return p.writeVault(ctx)
	case failure == nil, failure.Status == http.StatusNotFound:
		p.status.Pending = p.next(r)
	default:
		p.status.LastFailure = x.Failure(v1alpha1.ReasonBindCallFailed, failure)
		x.Attempt(r.Properties).Backoff(failure.RetryAfter)
	}
	return nil
}
