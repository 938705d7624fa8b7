package server

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"k8s.io/utils/ptr"

	"github.com/tenon-dev/tenon/internal/catalog/offering"
	"github.com/tenon-dev/tenon/internal/catalog/osb"
	"github.com/tenon-dev/tenon/internal/core/object"
)

const (
	minRetryAfter = time.Second
	maxRetryAfter = 30 * time.Second
)

func (b *broker) pollInstance(ctx context.Context, r *request) (reply, error) {
	operation := r.query(osb.QueryOperation)
	i, err := b.findSettled(ctx, r.instanceID, r.query(osb.QueryServiceID))
	switch {
	case err != nil:
		return reply{}, err
	case i == nil && operation == opDeprovision:
		return reply{}, errNoInstance(http.StatusGone)
	case i == nil:
		return reply{}, errNoInstance(http.StatusNotFound)
	}

	out := b.answer(i, operation)
	if out.State != osb.StateInProgress {
		return reply{status: http.StatusOK, body: out}, nil
	}
	since := i.order.Since
	if i.deleting() {
		since = i.claim.GetDeletionTimestamp().Time
	}
	// What has taken long is unlikely to end in the next second.
	return reply{status: http.StatusOK, body: out, retryAfter: min(max(time.Since(since)/10, minRetryAfter), maxRetryAfter)}, nil
}

// answer returns the state of the named operation, or else of the latest.
func (b *broker) answer(i *instance, operation string) osb.LastOperation {
	switch {
	case i.deleting() && (operation == opProvision || operation == opUpdate):
		return osb.LastOperation{State: osb.StateFailed, Description: "The instance is being deleted"}
	case i.deleting():
		return osb.LastOperation{State: osb.StateInProgress, Description: offering.ProgressOf(i.claim).Cause}
	case operation == opDeprovision:
		return osb.LastOperation{State: osb.StateFailed, Description: "The instance exists, and is not being deleted: deprovision it again"}
	case i.order.Pending == "", operation == opProvision && i.order.Pending != opProvision:
		return ended(i, operation)
	}
	return b.state(i)
}

// ended answers for an operation that has been seen to succeed. If the instance is
// failing by now, an update is said to have failed. A provision is not, since the
// platform would then delete the instance.
func ended(i *instance, operation string) osb.LastOperation {
	switch progress := offering.ProgressOf(i.claim); {
	case !progress.Failing:
		return osb.LastOperation{State: osb.StateSucceeded}
	case operation == opUpdate:
		return osb.LastOperation{State: osb.StateFailed, Description: progress.Cause, InstanceUsable: ptr.To(i.usable()), UpdateRepeatable: ptr.To(true)}
	default:
		return osb.LastOperation{State: osb.StateSucceeded, Description: progress.Cause}
	}
}

// usable goes by Ready at any generation: what was there before an update may still work.
func (i *instance) usable() bool {
	return object.ConditionsOf(i.claim.Object).Get(object.TypeReady).Status == object.True
}

// state returns that of the pending provision or update. The engine never gives
// up, so only a policy or the time can fail one.
func (b *broker) state(i *instance) osb.LastOperation {
	if i.order.Pending == "" {
		return osb.LastOperation{State: osb.StateSucceeded}
	}
	progress := offering.ProgressOf(i.claim)
	out := osb.LastOperation{State: osb.StateFailed, Description: progress.Cause}
	switch {
	case progress.Refused:
	case time.Since(i.order.Since) > b.options.Timeout:
		out.Description = fmt.Sprintf("Not ready after %s: %s", b.options.Timeout, progress.Cause)
	default:
		out.State = osb.StateInProgress
		return out
	}
	if i.order.Pending == opUpdate {
		out.InstanceUsable, out.UpdateRepeatable = ptr.To(i.usable()), ptr.To(!progress.Refused)
	}
	return out
}

func (b *broker) fetchInstance(ctx context.Context, r *request) (reply, error) {
	i, err := b.findSettled(ctx, r.instanceID, r.query(osb.QueryServiceID))
	switch {
	case err != nil:
		return reply{}, err
	case i == nil:
		return reply{}, errNoInstance(http.StatusNotFound)
	case i.order.Pending == opProvision:
		return reply{}, refuse(http.StatusNotFound, "the instance has not been provisioned yet")
	case b.state(i).State == osb.StateInProgress:
		return reply{}, busy("the instance is being updated")
	}
	return reply{status: http.StatusOK, body: osb.Instance{ServiceID: i.order.ServiceID, PlanID: i.order.PlanID, Parameters: i.order.Parameters}}, nil
}
