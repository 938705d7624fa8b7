package base

import (
	"cmp"
	"context"
	"slices"

	"github.com/pkg/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tenon-dev/tenon/apis/catalog/v1alpha1"
	"github.com/tenon-dev/tenon/internal/catalog/params"
	"github.com/tenon-dev/tenon/internal/core/cluster"
	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/core/text"
	"github.com/tenon-dev/tenon/internal/runtime/loop"
	"github.com/tenon-dev/tenon/internal/runtime/status"
)

const (
	maxMessage = 4096
	maxListed  = 10
)

// normalReasons are the reasons for not being Ready that call for no warning.
var normalReasons = []string{
	v1alpha1.ReasonProvisioning, v1alpha1.ReasonUpdatingInstance, v1alpha1.ReasonDeprovisioning,
	v1alpha1.ReasonBinding, v1alpha1.ReasonUnbinding, v1alpha1.ReasonErrorInstanceNotReady,
}

// OutcomeOf is status.Of, and also knows that retrying does not help with invalid parameters.
func OutcomeOf(err error) status.Outcome {
	if errors.As(err, &params.InvalidError{}) {
		return status.Terminalf(v1alpha1.ReasonErrorWithParameters, "%v", err)
	}
	return status.Of(err)
}

// Report ends a pass that returned err, which may be nil.
func (p *Pass) Report(ctx context.Context, err error) (loop.Result, error) {
	var saveErr error
	outcome := OutcomeOf(err)
	switch {
	case p.released:
		return loop.Result{}, nil
	case !outcome.Silent:
		saveErr = p.save(ctx, p.called, p.subject.Describe(outcome)...)
	case p.called:
		// A broker's answer is saved whatever went wrong after it.
		saveErr = p.SaveStatus(ctx)
	}
	return p.result, cmp.Or(saveErr, outcome.Err())
}

// save writes the status with the given conditions, and then the annotation that is copied from it.
func (p *Pass) save(ctx context.Context, retry bool, conditions ...object.Condition) error {
	p.NoteParent()
	kept := object.ConditionsOf(map[string]any{"status": p.storedStatus})
	var updates []status.Update
	for _, c := range conditions {
		if c.Status == "" {
			kept = kept.Only(func(conditionType string) bool { return conditionType != c.Type })
			continue
		}
		c.Message = text.Truncate(c.Message, maxMessage, "")
		updates = append(updates, status.Update{Condition: c, Event: p.eventFor(c, kept.Get(c.Type))})
	}
	write := func(ctx context.Context, all object.Conditions) (bool, error) {
		*p.subject.Conditions = typedConditions(all)
		return p.writeStatus(ctx, retry)
	}
	subject := status.Subject{Object: p.subject.Object, Conditions: kept, Save: write}
	if _, err := p.Reporter.Report(ctx, subject, status.Outcome{}, updates...); err != nil {
		return errors.Wrap(cluster.StaleIfGone(err), "cannot update the status")
	}
	return p.SaveMetadata(ctx)
}

// eventFor returns an Event if an Instance or a Binding has a new reason for Ready. A retry that
// fails for the same reason gets none.
func (p *Pass) eventFor(c, before object.Condition) status.Event {
	if p.Kind == v1alpha1.BrokerGVK.Kind || c.Type != v1alpha1.ConditionReady || c.Reason == before.Reason {
		return status.Event{}
	}
	return status.Event{
		Reason: c.Reason, Action: "Reconcile", Message: cmp.Or(c.Message, "it is ready"),
		Warning: c.Status != object.True && !slices.Contains(normalReasons, c.Reason),
	}
}

func typedConditions(all object.Conditions) (typed []metav1.Condition) {
	for _, c := range all {
		typed = append(typed, metav1.Condition{
			Type: c.Type, Status: metav1.ConditionStatus(c.Status), Reason: c.Reason, Message: c.Message,
			ObservedGeneration: c.ObservedGeneration, LastTransitionTime: metav1.NewTime(c.Since()),
		})
	}
	return typed
}

// Flag returns a condition that is True while why has a reason, and is otherwise removed.
func Flag(conditionType string, why status.Outcome) object.Condition {
	if why.Reason == "" {
		return object.Condition{Type: conditionType}
	}
	return object.Condition{Type: conditionType, Status: object.True, Reason: why.Reason, Message: why.Message}
}

// Progress describes a request that is due or under way. If its last try failed, it describes that
// failure instead.
func Progress(reason, doing string, op *v1alpha1.Operation, last *v1alpha1.Failure) status.Outcome {
	switch {
	case last != nil:
		return status.Waitingf(last.Reason, "%s", last.Message)
	case op != nil && op.Description != "":
		doing += ": " + op.Description
	}
	return status.Waitingf(reason, "%s", doing)
}

// FinalFailure describes a request that will not be repeated. For any other it returns the zero Outcome.
func FinalFailure(last *v1alpha1.Failure) status.Outcome {
	if last == nil || last.Final == nil {
		return status.Outcome{}
	}
	return status.Terminalf(last.Reason, "%s. To try again, edit the spec, or change spec.updateRequests", last.Message)
}

// Enumerate joins the first few names, for a message.
func Enumerate(names []string) string { return cmp.Or(text.List(names, maxListed), "none") }
