// Package status turns the outcome of a pass into conditions, Events and a requeue.
package status

import (
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/pkg/errors"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/tenon-dev/tenon/internal/core/cluster"
	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/core/rbac/rule"
)

// A State is how a pass ended.
type State int

// The states.
const (
	// Done means that the object is as it should be.
	Done State = iota
	// Waiting means that a watch or a timer will start the pass that can go on.
	Waiting
	// Retry means that the pass failed, and is repeated with backoff.
	Retry
	// Terminal means that only an edit can help, so the pass is not repeated.
	Terminal
)

// An Outcome is what a pass has to report. It is also an error, so that code deep in a
// pass can return one. Of gets it back.
type Outcome struct {
	State State
	// Reason and Message are for a condition.
	Reason, Message string
	// Cause is the error behind the outcome, if there is one. It goes to the log.
	Cause error
	// After, if positive, asks for another pass even if nothing changes.
	After time.Duration
	// Silent leaves the status as it is: the pass learned nothing about the object.
	Silent bool
}

func (o Outcome) Error() string { return o.Message }

func (o Outcome) Unwrap() error { return o.Cause }

// Waitingf returns the outcome of a pass that waits for something.
func Waitingf(reason, format string, args ...any) Outcome {
	return Outcome{State: Waiting, Reason: reason, Message: fmt.Sprintf(format, args...)}
}

// Terminalf returns the outcome of a pass that needs someone to edit something.
func Terminalf(reason, format string, args ...any) Outcome {
	return Outcome{State: Terminal, Reason: reason, Message: fmt.Sprintf(format, args...)}
}

// Unchanged returns the outcome of a pass that has nothing to report, and that a watch
// is sure to repeat.
func Unchanged() Outcome { return Outcome{State: Waiting, Silent: true} }

// RequestFailed returns the outcome of a failed request, in words that are the same on
// every try. The action is a phrase such as "cannot write the CRD".
func RequestFailed(action string, err error) Outcome {
	if LostRace(err) {
		return Unchanged()
	}
	message := action + ": " + Describe(err)
	return Outcome{State: Retry, Reason: object.ReasonError, Message: message, Cause: errors.Wrap(err, action)}
}

// Of returns the outcome of a pass that ended with err, which may be nil.
func Of(err error) Outcome {
	var o Outcome
	switch {
	case err == nil:
		return Outcome{}
	case errors.As(err, &o):
		o.Message = err.Error() // This keeps what callers have wrapped it in.
		return o
	case errors.Is(err, cluster.ErrLoading):
		return Unchanged()
	}
	silent := cluster.IsTransient(err)
	return Outcome{State: Retry, Reason: object.ReasonError, Message: err.Error(), Cause: err, Silent: silent}
}

// Failed reports whether the pass failed, as opposed to being done or waiting.
func (o Outcome) Failed() bool { return o.State == Retry || o.State == Terminal }

// Err returns the error to retry with backoff, or nil.
func (o Outcome) Err() error {
	switch {
	case o.State != Retry:
		return nil
	case o.Cause != nil:
		return o.Cause
	}
	return o
}

// Condition returns a condition that has the outcome's reason and message, and is True
// if the pass is done.
func (o Outcome) Condition(conditionType string) object.Condition {
	c := object.Condition{Type: conditionType, Status: object.False, Reason: o.Reason, Message: o.Message}
	if o.State == Done {
		c.Status = object.True
	}
	return c
}

// Synced returns the Synced condition, which is False if the pass failed.
func (o Outcome) Synced() object.Condition {
	if o.Failed() {
		return object.Unsynced(o.Message)
	}
	return object.Synced("")
}

// Describe words a failed request for a condition. It leaves out whatever differs from
// one try to the next, since each new message would start another pass.
func Describe(err error) string {
	if request, denied := rule.Denied(err); denied {
		return rule.Lacks(request.Permission, rule.Set{request.Permission: true})
	}
	var refusal *apierrors.StatusError
	switch {
	case !errors.As(err, &refusal):
		return "the API server did not answer"
	case refusal.ErrStatus.Code >= http.StatusInternalServerError:
		return "the API server failed; Tenon's log has its answer"
	}
	return cluster.Explain(refusal, object.Ref{}).Error()
}

// LostRace reports whether a write failed because the cache is behind. The change that
// the cache has yet to deliver starts another pass, so there is nothing to report.
func LostRace(err error) bool {
	// A webhook may refuse with the same code and reason, and will do so again.
	return cluster.IsStale(err) || apierrors.IsAlreadyExists(err) && !strings.Contains(err.Error(), "denied the request")
}

// IgnoreRace returns nil if a write failed because the object has changed or gone since
// it was cached.
func IgnoreRace(err error) error {
	if LostRace(err) || apierrors.IsNotFound(err) {
		return nil
	}
	return err
}
