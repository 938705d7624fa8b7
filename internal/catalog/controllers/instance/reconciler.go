// Package instance is the controller of the kind Instance. It provisions, updates and deprovisions
// instances at their brokers.
package instance

import (
	"cmp"
	"context"

	"k8s.io/apimachinery/pkg/types"

	"github.com/tenon-dev/tenon/apis/catalog/v1alpha1"
	"github.com/tenon-dev/tenon/internal/catalog/controllers/base"
	"github.com/tenon-dev/tenon/internal/core/cluster"
	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/runtime/loop"
	"github.com/tenon-dev/tenon/internal/runtime/status"
)

type reconciler struct{ *base.Controller }

// New returns the reconciler of Instances.
func New(c *base.Controller) loop.Reconciler { return &reconciler{c} }

type pass struct {
	*base.Pass
	instance v1alpha1.Instance
	spec     *v1alpha1.InstanceSpec
	status   *v1alpha1.InstanceStatus
	// upToDate is set once the pass finds that the broker has what the spec asks for.
	upToDate bool
}

func (r *reconciler) Reconcile(ctx context.Context, stored *cluster.Object, reads *loop.Reads) (loop.Result, error) {
	p, err := r.load(stored, reads)
	if err != nil {
		return loop.Result{}, err
	}
	// A restored record may be out of date, so it is checked with the broker, like an adoption.
	if record := (v1alpha1.InstanceRecord{}); p.Restore(&record) && record.ExternalID != "" {
		p.status.InstanceRecord, p.status.Adopted = record, true
	}
	s := p.status
	p.LoadKey(ctx, p.spec.Order, append(base.PropertiesIn(s.Operation, s.LastFailure), s.Accepted, s.Unconfirmed))
	return p.Report(ctx, p.step(ctx))
}

// Warm implements loop.Warmer.
func (r *reconciler) Warm(stored *cluster.Object, reads *loop.Reads) {
	if p, err := r.load(stored, reads); err == nil {
		p.NoteParent()
	}
}

func (r *reconciler) load(stored *cluster.Object, reads *loop.Reads) (p *pass, err error) {
	p = &pass{}
	p.spec, p.status = &p.instance.Spec, &p.instance.Status
	p.Pass, err = r.Load(stored, reads, base.Subject{
		Object: &p.instance, Conditions: &p.status.Conditions, Describe: p.conditions, Record: p.record, Parent: p.parent,
		OrderedBy: &p.status.OrderedBy,
	})
	return p, err
}

// step takes the next step of the state machine in docs/reference/catalog.md.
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

func (p *pass) parent() base.Ref {
	return base.Ref{Kind: v1alpha1.BrokerGVK.Kind, Key: types.NamespacedName{Name: p.status.BrokerName}}
}

func (p *pass) record() any {
	if p.status.ExternalID == "" {
		return nil
	}
	return p.status.InstanceRecord
}

// open returns a Session about a request that was made with these properties.
func (p *pass) open(sent ...v1alpha1.Properties) (*base.Session, error) {
	session, err := p.Open(&p.instance, "")
	if err != nil {
		return nil, err
	}
	return session, session.HideSent(p.instance.Name, p.spec.Order, sent...)
}

// earlier returns the properties of earlier requests that the broker has applied, or may have. It
// may quote their secret parameters when it refuses a later request.
func (p *pass) earlier() []v1alpha1.Properties {
	if p.status.Accepted == nil {
		return nil
	}
	return []v1alpha1.Properties{*p.status.Accepted, unconfirmed(p.status)}
}

func (p *pass) poll(ctx context.Context) error {
	op := p.status.Operation
	session, err := p.open(append(p.earlier(), op.Properties)...)
	if err != nil {
		return err
	}
	reason := v1alpha1.ReasonProvisionCallFailed
	if p.status.Provisioned {
		reason = v1alpha1.ReasonUpdateInstanceCallFailed
	}
	result, err := session.Poll(ctx, op, reason, &p.status.LastFailure)
	switch {
	case result == nil:
		return err
	case result.Failure == nil:
		return p.accept(ctx, op.Properties)
	case p.status.Provisioned:
		// The broker may have applied part of the update, so even reverting the spec needs a request.
		p.status.Operation = &v1alpha1.Operation{Type: v1alpha1.OperationUpdate, Properties: op.Properties}
		p.updateFailed(op.Properties, *result)
		session.Attempt(op.Properties).Delay(0)
	default:
		// A provision that ran and failed may cost money on each try, so it is not retried.
		result.Failure.Final = &op.Properties
		p.status.LastFailure = result.Failure
		p.beginMitigation()
	}
	return nil
}

// accept records that the broker has applied a request, and then checks whether the spec has
// changed since.
func (p *pass) accept(ctx context.Context, accepted v1alpha1.Properties) error {
	s := p.status
	s.ContextOutdated = s.Adopted && !s.Provisioned
	s.Provisioned, s.Unusable = true, false
	s.Accepted, s.PlanID = &accepted, accepted.PlanID
	s.Operation, s.Unconfirmed, s.LastFailure = nil, nil, nil
	p.ResetBackoff(base.AttemptSlot)
	return p.update(ctx)
}

func (p *pass) conditions(outcome status.Outcome) []object.Condition {
	var failed, mitigation status.Outcome
	if p.instance.DeletionTimestamp == nil {
		failed = base.FinalFailure(p.status.LastFailure)
		if p.doing(v1alpha1.OperationDeprovision) {
			const doing = "deleting what the failed provision may have left at the broker"
			mitigation = base.Progress(v1alpha1.ReasonMitigatingOrphan, doing, p.status.Operation, nil)
		}
	}
	return []object.Condition{
		base.Flag(v1alpha1.ConditionFailed, failed),
		base.Flag(v1alpha1.ConditionOrphanMitigation, mitigation),
		cmp.Or(outcome, p.progress()).Condition(v1alpha1.ConditionReady),
	}
}

// progress says what the broker has yet to do, if anything.
func (p *pass) progress() status.Outcome {
	switch s := p.status; {
	case p.instance.DeletionTimestamp != nil:
		return base.Progress(v1alpha1.ReasonDeprovisioning, "the instance is being deprovisioned", s.Operation, s.LastFailure)
	case !s.Provisioned:
		return base.Progress(v1alpha1.ReasonProvisioning, "the instance is being provisioned", s.Operation, s.LastFailure)
	case !p.upToDate:
		return base.Progress(v1alpha1.ReasonUpdatingInstance, "the instance is being updated", s.Operation, s.LastFailure)
	case s.Unusable:
		return status.Waitingf(v1alpha1.ReasonInstanceUnusable,
			"the broker reported the instance unusable: to repair it with an update, change spec.updateRequests")
	}
	return status.Outcome{Reason: v1alpha1.ReasonProvisionedSuccessfully}
}
