package lifecycle

import (
	"fmt"
	"strings"

	"github.com/pkg/errors"

	"github.com/tenon-dev/tenon/apis/catalog/v1alpha1"
	"github.com/tenon-dev/tenon/internal/catalog/controllers/params"
	"github.com/tenon-dev/tenon/internal/runtime/cache"
	"github.com/tenon-dev/tenon/internal/runtime/loop"
)

const (
	maxMessage = 4096
	maxListed  = 10
)

// ErrUnchanged ends a pass that has nothing to add to the conditions.
var ErrUnchanged = errors.New("nothing has changed")

// A Problem is what an object waits for. A watch, a timer or an edit ends the
// wait, so it is reported but not retried.
type Problem struct{ Reason, Message string }

func (p *Problem) Error() string { return p.Message }

// Problemf returns a Problem.
func Problemf(reason, format string, args ...any) *Problem {
	return &Problem{Reason: reason, Message: fmt.Sprintf(format, args...)}
}

// Explain splits an error into what to report and what to retry. Either may be
// nil.
func Explain(err error) (problem *Problem, retry error) {
	switch {
	case err == nil, errors.Is(err, cache.ErrLoading), errors.Is(err, ErrUnchanged):
		return nil, nil
	case errors.As(err, &problem):
		return problem, nil
	case errors.As(err, &params.InvalidError{}):
		return &Problem{v1alpha1.ReasonErrorWithParameters, err.Error()}, nil
	case loop.IsTransient(err):
		return nil, err
	}
	return &Problem{v1alpha1.ReasonReconcileError, err.Error()}, err
}

// Progress describes a request that is due or under way. The last failure says
// more than that there is another try.
func Progress(reason, doing string, op *v1alpha1.Operation, last *v1alpha1.Failure) *Problem {
	switch {
	case last != nil:
		return &Problem{last.Reason, last.Message}
	case op != nil && op.Description != "":
		return &Problem{reason, doing + ": " + op.Description}
	}
	return &Problem{reason, doing}
}

// Failed describes a failure that is final, or returns nil.
func Failed(last *v1alpha1.Failure) *Problem {
	if last == nil || last.Final == nil {
		return nil
	}
	return Problemf(last.Reason, "%s. To try again, edit the spec, or change spec.updateRequests", last.Message)
}

// Enumerate joins the first few of some names.
func Enumerate(names []string) string {
	if len(names) == 0 {
		return "none"
	}
	if more := len(names) - maxListed; more > 0 {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:maxListed], ", "), more)
	}
	return strings.Join(names, ", ")
}

func clip(message string) string {
	return strings.ToValidUTF8(message[:min(len(message), maxMessage)], "")
}
