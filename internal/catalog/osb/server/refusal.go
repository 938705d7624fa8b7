package server

import (
	"fmt"
	"net/http"

	"github.com/pkg/errors"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/tenon-dev/tenon/internal/catalog/osb"
	"github.com/tenon-dev/tenon/internal/core/cluster"
	"github.com/tenon-dev/tenon/internal/core/object"
)

// A refusal is an error whose text is sent to the platform.
type refusal struct {
	status            int
	code, description string
}

func refuse(status int, format string, args ...any) *refusal {
	return &refusal{status: status, description: fmt.Sprintf(format, args...)}
}

func invalid(format string, args ...any) *refusal {
	return refuse(http.StatusBadRequest, format, args...)
}

// busy tells the platform to try again later.
func busy(format string, args ...any) *refusal {
	return refuse(http.StatusUnprocessableEntity, format, args...).as(osb.ErrorConcurrency)
}

// as sets the error code.
func (r *refusal) as(code string) *refusal {
	r.code = code
	return r
}

func (r *refusal) Error() string { return r.description }

func (r *refusal) reply() reply {
	return reply{status: r.status, body: osb.ErrorResponse{Error: r.code, Description: r.description}}
}

// asRefusal turns any error into an answer. Unexpected errors are logged and not sent, since they
// describe the inside of the cluster.
func (srv *server) asRefusal(r *http.Request, err error) *refusal {
	var known *refusal
	switch {
	case errors.As(err, &known):
		return known
	case isConflict(err):
		return busy("other requests keep changing this instance: try again")
	}
	srv.log.Error(err, "Cannot answer a platform", "method", r.Method, "path", r.URL.EscapedPath())
	return refuse(http.StatusInternalServerError,
		"the broker cannot use its cluster: try again, or ask its operator, whose log has the cause")
}

// writeError explains why the API server refused to write a claim: its schema, a policy or a quota.
// An invalid claim gets status 400, and other refusals the given status.
func writeError(err error, claim object.Ref, status int) error {
	switch {
	case apierrors.IsForbidden(err), apierrors.IsRequestEntityTooLargeError(err):
		return refuse(status, "the claim is refused: %v", err)
	case apierrors.IsInvalid(err), apierrors.IsBadRequest(err):
		return invalid("the claim is refused: %v", cluster.Explain(err, claim))
	}
	return errors.Wrapf(err, "cannot write %s", claim)
}
