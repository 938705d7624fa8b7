// Package instance provisions, updates and deprovisions Instances.
package instance

import (
	"cmp"
	"context"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/events"

	"github.com/tenon-dev/tenon/apis/catalog/v1alpha1"
	"github.com/tenon-dev/tenon/internal/catalog/controllers/dial"
	"github.com/tenon-dev/tenon/internal/catalog/controllers/lifecycle"
	"github.com/tenon-dev/tenon/internal/runtime/cache"
	"github.com/tenon-dev/tenon/internal/runtime/loop"
)

type reconciler struct{ lifecycle.Controller }

// New returns the reconciler of Instances.
func New(loop *loop.Loop, dialer *dial.Dialer, recorder events.EventRecorder, needs, bindings *lifecycle.Needs) loop.Reconciler {
	return &reconciler{lifecycle.Controller{Loop: loop, Dialer: dialer, Events: recorder, Needs: needs, NeededBy: bindings}}
}

type pass struct {
	*lifecycle.Pass
	instance v1alpha1.Instance
	spec     *v1alpha1.InstanceSpec
	status   *v1alpha1.InstanceStatus
	// current says that the pass found the broker to have what the spec asks for.
	current bool
}

func (r *reconciler) Reconcile(ctx context.Context, stored *cache.Object, reads *loop.Reads) (result loop.Result, err error) {
	p, err := r.begin(stored, reads)
	if err != nil {
		return result, err
	}
	// The record may be older than the broker's state, so it is checked with
	// the broker as an adoption is.
	if record := (v1alpha1.InstanceRecord{}); p.Restore(&record) && record.ExternalID != "" {
		p.status.InstanceRecord, p.status.Adopted = record, true
	}
	s := p.status
	p.LoadKey(ctx, p.spec.Order, append(lifecycle.Asked(s.Operation, s.LastFailure), s.Accepted, s.Unconfirmed))
	return p.Finish(ctx, p.step(ctx))
}

func (r *reconciler) begin(stored *cache.Object, reads *loop.Reads) (p *pass, err error) {
	p = &pass{}
	p.spec, p.status = &p.instance.Spec, &p.instance.Status
	p.Pass, err = r.Begin(stored, reads, lifecycle.Subject{
		Object: &p.instance, Conditions: &p.status.Conditions, Describe: p.describe, Record: p.record,
		Needed: func() types.NamespacedName { return types.NamespacedName{Name: p.status.BrokerName} },
	})
	return p, err
}

// step takes the next step of the state machine in docs/how-to/register-a-broker.md.
func (p *pass) step(ctx context.Context) error {
	switch op := p.status.Operation; {
	case p.instance.DeletionTimestamp != nil:
		return p.finalize(ctx)
	case p.doing(v1alpha1.OperationDeprovision):
		return p.mitigate(ctx)
	case op != nil && op.AcceptedTime != nil:
		return p.poll(ctx)
	case !p.status.Provisioned:
		return p.provision(ctx)
	}
	return p.update(ctx)
}

func (p *pass) doing(t v1alpha1.OperationType) bool {
	return p.status.Operation != nil && p.status.Operation.Type == t
}

func (p *pass) owner() lifecycle.Owner {
	return lifecycle.Owner{Kind: v1alpha1.InstanceGVK.Kind, Key: p.Key}
}

func (p *pass) record() any {
	if p.status.ExternalID == "" {
		return nil
	}
	return p.status.InstanceRecord
}

// open prepares to talk about a request that was made with these properties.
func (p *pass) open(sent v1alpha1.Properties) (*lifecycle.Exchange, error) {
	x, err := p.Open(&p.instance, "")
	if err != nil {
		return nil, err
	}
	return x, x.HideSent(p.instance.Name, p.spec.Order, sent)
}

// hideEarlier hides the secret parameters that the broker has or may have, which
// it may quote in a refusal.
func (p *pass) hideEarlier(x *lifecycle.Exchange) error {
	if p.status.Accepted == nil {
		return nil
	}
	if err := x.HideSent(p.instance.Name, p.spec.Order, *p.status.Accepted); err != nil {
		return err
	}
	return x.HideSent(p.instance.Name, p.spec.Order, p.doubtful())
}

func (p *pass) poll(ctx context.Context) error {
	op := p.status.Operation
	x, err := p.open(op.Properties)
	if err == nil {
		err = p.hideEarlier(x)
	}
	if err != nil {
		return err
	}
	reason := v1alpha1.ReasonProvisionCallFailed
	if p.status.Provisioned {
		reason = v1alpha1.ReasonUpdateInstanceCallFailed
	}
	end, err := x.Poll(ctx, op, reason, &p.status.LastFailure)
	switch {
	case end == nil:
		return err
	case end.Failure == nil:
		return p.accept(ctx, op.Properties)
	case p.status.Provisioned:
		// The broker may have applied part of it, so going back is an update too.
		p.status.Operation = &v1alpha1.Operation{Type: v1alpha1.OperationUpdate, Properties: op.Properties}
		p.updateFailed(op.Properties, *end)
		x.Attempt(op.Properties).Backoff(0)
	default:
		// Work that ran and failed may cost money each time, so a person decides.
		end.Failure.Final = &op.Properties
		p.status.LastFailure = end.Failure
		p.orphan()
	}
	return nil
}

// accept notes that the broker has what was asked for, and looks at whether the
// spec has moved on meanwhile.
func (p *pass) accept(ctx context.Context, accepted v1alpha1.Properties) error {
	s := p.status
	s.ContextOutdated = s.Adopted && !s.Provisioned
	s.Provisioned, s.Unusable = true, false
	s.Accepted, s.PlanID = &accepted, accepted.PlanID
	s.Operation, s.Unconfirmed, s.LastFailure = nil, nil, nil
	p.Succeeded()
	return p.update(ctx)
}

func (p *pass) describe(problem *lifecycle.Problem) {
	s := p.status
	deleting := p.instance.DeletionTimestamp != nil
	var failed, mitigation *lifecycle.Problem
	if !deleting {
		failed = lifecycle.Failed(s.LastFailure)
	}
	if !deleting && p.doing(v1alpha1.OperationDeprovision) {
		mitigation = lifecycle.Problemf(v1alpha1.ReasonMitigatingOrphan, "deleting what the failed provision may have left at the broker")
		if s.Operation.Description != "" {
			mitigation.Message += ": " + s.Operation.Description
		}
	}
	p.Flag(v1alpha1.ConditionFailed, failed)
	p.Flag(v1alpha1.ConditionOrphanMitigation, mitigation)

	if unready := cmp.Or(problem, p.progress()); unready != nil {
		p.Set(v1alpha1.ConditionReady, false, unready.Reason, unready.Message)
		return
	}
	p.Set(v1alpha1.ConditionReady, true, v1alpha1.ReasonProvisionedSuccessfully, "")
}

// progress says what the broker has yet to do, if anything.
func (p *pass) progress() *lifecycle.Problem {
	switch s := p.status; {
	case p.instance.DeletionTimestamp != nil:
		return lifecycle.Progress(v1alpha1.ReasonDeprovisioning, "the instance is being deprovisioned", s.Operation, s.LastFailure)
	case !s.Provisioned:
		return lifecycle.Progress(v1alpha1.ReasonProvisioning, "the instance is being provisioned", s.Operation, s.LastFailure)
	case !p.current:
		return lifecycle.Progress(v1alpha1.ReasonUpdatingInstance, "the instance is being updated", s.Operation, s.LastFailure)
	case s.Unusable:
		return lifecycle.Problemf(v1alpha1.ReasonInstanceUnusable, "the broker reported the instance unusable: to repair it with an update, change spec.updateRequests")
	}
	return nil
}
