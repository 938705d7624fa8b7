package lifecycle

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/pkg/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"github.com/tenon-dev/tenon/apis/catalog/v1alpha1"
	"github.com/tenon-dev/tenon/internal/catalog/controllers/dial"
	"github.com/tenon-dev/tenon/internal/catalog/controllers/offer"
	"github.com/tenon-dev/tenon/internal/catalog/controllers/params"
	"github.com/tenon-dev/tenon/internal/catalog/osb"
	"github.com/tenon-dev/tenon/internal/catalog/osb/client"
)

// maxPolling is how long an operation may take if its plan does not say.
const maxPolling = 7 * 24 * time.Hour

// An Exchange is the talk with a broker about one instance or binding.
type Exchange struct {
	*Pass
	Broker   *v1alpha1.Broker
	Conn     *dial.Conn
	Resource client.Resource
	Redactor params.Redactor

	maxPolling time.Duration
}

// Open prepares to talk about an Instance or, given an ID, about a binding that
// the pass's Binding has of it. It is the only way to a broker's resources, and
// refuses IDs that belong to others.
func (p *Pass) Open(instance *v1alpha1.Instance, bindingID string) (*Exchange, error) {
	record := instance.Status.InstanceRecord
	broker, err := offer.Broker(p.Reads, record.BrokerName)
	if err != nil {
		return nil, err
	}
	if broker == nil {
		return nil, Problemf(v1alpha1.ReasonReferencesNonexistentBroker, "Broker %s does not exist", record.BrokerName)
	}
	key := types.NamespacedName{Namespace: instance.Namespace, Name: instance.Name}
	if err := (Owner{v1alpha1.InstanceGVK.Kind, key}).Permit(record.ExternalID, broker); err != nil {
		return nil, err
	}
	if bindingID != "" {
		if err := (Owner{v1alpha1.BindingGVK.Kind, p.Key}).Permit(bindingID, broker); err != nil {
			return nil, err
		}
	}

	x := &Exchange{Pass: p, Broker: broker, maxPolling: maxPolling, Resource: client.Resource{
		InstanceID: record.ExternalID, BindingID: bindingID, ServiceID: record.ServiceID, PlanID: record.PlanID,
	}}
	if x.Conn, err = p.Dialer.Dial(p.Reads, broker); errors.As(err, &dial.SettingError{}) {
		return nil, Problemf(v1alpha1.ReasonBrokerNotUsable, "Broker %s cannot be used: %v", broker.Name, err)
	} else if err != nil {
		return nil, err
	}
	for _, secret := range x.Conn.Secrets {
		x.Redactor.Hide(secret)
	}
	plan, err := offer.Plan(p.Reads, record)
	if plan != nil && plan.Spec.MaximumPollingDuration > 0 {
		x.maxPolling = time.Duration(min(plan.Spec.MaximumPollingDuration, int64(365*24*time.Hour/time.Second))) * time.Second
	}
	return x, err
}

// HideSent hides the secret parameters that an object sent, as the properties
// describe them.
func (x *Exchange) HideSent(name string, order v1alpha1.Order, sent v1alpha1.Properties) error {
	now, err := x.sentBy(name, order)
	if err != nil && !errors.As(err, &params.InvalidError{}) {
		return err
	}
	x.Redactor.HideSent(now, sent.SecretsDigest)
	return nil
}

// Attempt returns the pace of a request that asks for these properties. It
// spans the IDs that orphan mitigation uses up.
func (x *Exchange) Attempt(want v1alpha1.Properties) Turn {
	return x.Turn(attemptSlot, fmt.Sprint(x.Conn.Fingerprint, want))
}

// Succeeded ends the backoff of Attempt.
func (p *Pass) Succeeded() { p.Done(attemptSlot) }

const attemptSlot = "attempt"

// Send makes the pass's request.
func (x *Exchange) Send(ctx context.Context, request func(*client.Client) (client.Reply, error)) (reply client.Reply, failure *client.Error, err error) {
	failure, err = x.Call(ctx, x.Conn, func(c *client.Client) (err error) {
		reply, err = request(c)
		return err
	})
	if failure != nil && failure.Is422(osb.ErrorMaintenanceInfoConflict) {
		x.Dialer.Relist(x.Broker.Name)
	}
	return reply, failure, err
}

// Fetch gets the resource.
func (x *Exchange) Fetch(ctx context.Context, result any) (*client.Error, error) {
	return x.Call(ctx, x.Conn, func(c *client.Client) error { return c.Fetch(ctx, x.Resource, result) })
}

// Failure words a failed request for the status.
func (x *Exchange) Failure(reason string, failure *client.Error) *v1alpha1.Failure {
	return &v1alpha1.Failure{Reason: reason, Message: Quote(failure, &x.Redactor)}
}

// Quote adds the broker's own words to a failure.
func Quote(failure *client.Error, r *params.Redactor) string {
	said := strings.Trim(failure.Response.Error+": "+failure.Response.Description, ": ")
	return strings.TrimSuffix(failure.Error()+": "+r.Message(said), ": ")
}

// Accept notes that the broker has begun op in the background.
func (x *Exchange) Accept(op *v1alpha1.Operation, reply client.Reply) {
	op.AcceptedTime, op.Key, op.Description = ptr.To(Now()), reply.Operation, ""
	x.Done(x.pollSlot())
	x.pollTurn(op).pollAgain(reply.RetryAfter, x.deadline(op))
}

// An Ending is how an operation ended.
type Ending struct {
	// Failure is nil after a success.
	Failure                 *v1alpha1.Failure
	Unusable, NotRepeatable bool
}

// Poll asks after op if that is due, and returns nil while it goes on. A failed
// operation gets the given reason. A poll that fails is noted in last.
func (x *Exchange) Poll(ctx context.Context, op *v1alpha1.Operation, reason string, last **v1alpha1.Failure) (*Ending, error) {
	turn := x.pollTurn(op)
	if !turn.Due() {
		return nil, nil
	}
	var state osb.LastOperation
	reply, failure, err := x.Send(ctx, func(c *client.Client) (client.Reply, error) { return c.Poll(ctx, x.Resource, op.Key, &state) })
	if err != nil {
		return nil, err
	}
	if *last != nil && (*last).Reason == v1alpha1.ReasonErrorPollingLastOperation {
		*last = nil
	}

	var end Ending
	deleting := op.Type == v1alpha1.OperationDeprovision || op.Type == v1alpha1.OperationUnbind
	switch {
	case failure == nil && state.State == osb.StateSucceeded, failure != nil && failure.Status == http.StatusGone && deleting:
	case failure == nil && state.State == osb.StateFailed:
		message := strings.TrimSuffix("the broker reports that the operation failed: "+x.Redactor.Message(state.Description), ": ")
		end = Ending{&v1alpha1.Failure{Reason: reason, Message: message}, !ptr.Deref(state.InstanceUsable, true), !ptr.Deref(state.UpdateRepeatable, true)}
	// The deadline is judged after a poll, so that work which ended while the
	// engine was down is not thrown away.
	case !time.Now().Before(x.deadline(op)):
		end.Failure = &v1alpha1.Failure{Reason: v1alpha1.ReasonErrorReconciliationRetryTimeout, Message: "the broker did not finish within " + x.maxPolling.String()}
	case failure != nil:
		*last = x.Failure(v1alpha1.ReasonErrorPollingLastOperation, failure)
		turn.pollAgain(failure.RetryAfter, x.deadline(op))
		return nil, nil
	default:
		op.Description = x.Redactor.Message(state.Description)
		turn.pollAgain(reply.RetryAfter, x.deadline(op))
		return nil, nil
	}
	x.Done(x.pollSlot())
	return &end, nil
}

// Delete takes one step of a deprovision or an unbind, and repeats it until the
// broker confirms. It returns nil while there is no news.
func (x *Exchange) Delete(ctx context.Context, op *v1alpha1.Operation, reason string, last **v1alpha1.Failure) (end *Ending, err error) {
	slot := "delete/" + x.Resource.BindingID
	turn := x.Turn(slot, x.Conn.Fingerprint+x.Resource.InstanceID)
	var retryAfter time.Duration
	switch {
	case op.AcceptedTime != nil:
		end, err = x.Poll(ctx, op, reason, last)
	case turn.Due():
		end, retryAfter, err = x.sendDelete(ctx, op, reason)
	}
	if end == nil {
		return nil, err
	}
	if end.Failure == nil {
		x.Done(slot)
		return end, nil
	}
	*last = end.Failure
	op.AcceptedTime, op.Key, op.Description = nil, "", ""
	turn.Backoff(retryAfter)
	return end, nil
}

func (x *Exchange) sendDelete(ctx context.Context, op *v1alpha1.Operation, reason string) (*Ending, time.Duration, error) {
	if err := x.Commit(ctx); err != nil {
		return nil, 0, err
	}
	reply, failure, err := x.Send(ctx, func(c *client.Client) (client.Reply, error) { return c.Delete(ctx, x.Resource) })
	switch {
	case err != nil:
		return nil, 0, err
	case failure != nil:
		return &Ending{Failure: x.Failure(reason, failure), Unusable: !ptr.Deref(failure.Response.InstanceUsable, true)}, failure.RetryAfter, nil
	case reply.Async():
		x.Accept(op, reply)
		return nil, 0, nil
	}
	return &Ending{}, 0, nil
}

// Discard asks for the deletion of what an object that is gone has left. There is
// nowhere to record an operation, so it fails until the broker says that it is done.
func (x *Exchange) Discard(ctx context.Context) error {
	reply, failure, err := x.Send(ctx, func(c *client.Client) (client.Reply, error) { return c.Delete(ctx, x.Resource) })
	if failure != nil {
		return failure
	}
	if err == nil && reply.Async() {
		return errors.New("the broker is still deleting it")
	}
	return err
}

func (x *Exchange) pollSlot() string { return "poll/" + x.Resource.BindingID }

func (x *Exchange) pollTurn(op *v1alpha1.Operation) Turn {
	return x.Turn(x.pollSlot(), x.Conn.Fingerprint+string(op.Type)+op.Key)
}

func (x *Exchange) deadline(op *v1alpha1.Operation) time.Time {
	return After(*op.AcceptedTime, x.maxPolling)
}

// Now returns the time as the server will store it, in whole seconds.
func Now() metav1.Time { return metav1.Now().Rfc3339Copy() }

// After returns a time by which d has surely passed since a stored time.
func After(stored metav1.Time, d time.Duration) time.Time { return stored.Add(d + time.Second) }
