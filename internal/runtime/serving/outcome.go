package serving

import (
	"cmp"
	"context"
	"time"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	"github.com/pkg/errors"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	ctrl "sigs.k8s.io/controller-runtime"

	v1 "github.com/tenon-dev/tenon/apis/apiextensions/v1"
	"github.com/tenon-dev/tenon/internal/runtime/notice"
)

// An Outcome is what a pass over an XRD has to report.
type Outcome struct {
	Reason  xpv2.ConditionReason
	Message string

	// Warn makes the event a warning.
	Warn bool

	// RequeueAfter asks for another pass, where no event is sure to start one.
	RequeueAfter time.Duration

	running v1.TypeReference
	err     error
	silent  bool
}

// Unchanged leaves the status as it is, until an event that is sure to come.
func Unchanged() Outcome {
	return Outcome{silent: true}
}

// Pending reports something that needs only time.
func Pending(message string) Outcome {
	return Outcome{Reason: v1.ReasonPending, Message: message}
}

// Refused reports something that needs a person.
func Refused(reason xpv2.ConditionReason, message string) Outcome {
	return Outcome{Reason: reason, Message: message, Warn: true}
}

// Failed reports a request that is tried again.
func Failed(action string, err error) Outcome {
	if notice.Stale(err) {
		return Unchanged()
	}
	return Outcome{Reason: xpv2.ReasonReconcileError, Message: action + ": " + notice.Cause(err), Warn: true, err: errors.Wrap(err, action)}
}

// Terminating reports what the deletion of an XRD waits for.
func (r *Role) Terminating(message string) Outcome {
	return Outcome{Reason: r.terminating, Message: message}
}

// Report turns the outcome into the role's condition, an event and a requeue.
func (s *Server) Report(ctx context.Context, xrd *v1.CompositeResourceDefinition, o Outcome) (ctrl.Result, error) {
	if !o.silent {
		o.err = cmp.Or(o.err, s.writeStatus(ctx, xrd, o))
	}
	if o.err != nil {
		return ctrl.Result{}, o.err
	}
	return ctrl.Result{RequeueAfter: o.RequeueAfter}, nil
}

func (s *Server) writeStatus(ctx context.Context, xrd *v1.CompositeResourceDefinition, o Outcome) error {
	c := xpv2.Condition{Type: s.role.condition, Status: corev1.ConditionFalse, Reason: o.Reason, Message: o.Message, ObservedGeneration: xrd.Generation}
	if o.Reason == s.role.watching {
		c.Status = corev1.ConditionTrue
	}
	before := xrd.Status.DeepCopy()
	news := notice.Set(&xrd.Status.ConditionedStatus, c)
	*s.role.running(&xrd.Status.Controllers) = o.running
	if equality.Semantic.DeepEqual(before, &xrd.Status) {
		return nil
	}
	if err := s.statuses.Update(ctx, xrd); err != nil {
		return errors.Wrap(notice.IgnoreStale(err), "cannot update the XRD's status")
	}
	if !news || o.Reason == v1.ReasonPending {
		return nil
	}
	kind := corev1.EventTypeNormal
	if o.Warn {
		kind = corev1.EventTypeWarning
	}
	s.events.Eventf(xrd, nil, kind, s.role.eventReason, string(o.Reason), "%s", notice.Note(cmp.Or(o.Message, "Serving and reconciling "+s.role.Plural)))
	return nil
}
