package client

import (
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"net/http"
	"strings"
	"syscall"
	"time"

	"github.com/pkg/errors"

	"github.com/tenon-dev/tenon/internal/catalog/osb"
)

// An Error is a request that did not succeed.
type Error struct {
	// Status is zero when there was no answer.
	Status int
	// Response is the broker's own text, which may quote secrets. Error leaves
	// it out.
	Response   osb.ErrorResponse
	RetryAfter time.Duration

	problem string
	unsent  bool
}

// NotSent is the failure of a request that never left.
func NotSent(why string) *Error { return &Error{problem: why, unsent: true} }

// Error describes the failure. The text is the same on every try, so it can go in a condition.
func (e *Error) Error() string {
	if e.Status == 0 {
		return e.problem
	}
	text := strings.TrimSpace(fmt.Sprintf("the broker answered %d %s", e.Status, http.StatusText(e.Status)))
	switch {
	case e.problem != "":
		return text + " " + e.problem
	case e.Status/100 == 3:
		return text + ", a redirect that is not followed: put its target in the Broker's spec.url"
	case e.Status == http.StatusUnauthorized:
		return text + ": check the Secret in the Broker's spec.authInfo"
	}
	return text
}

// Harmless reports whether the request is known to have changed nothing.
func (e *Error) Harmless() bool { return e.unsent || e.Status/100 == 3 || e.Status/100 == 4 }

// Orphans reports whether a failed provision or bind may have created something that must now be
// deleted, which the protocol calls orphan mitigation. A 200 means that the resource existed before
// the request, so it never counts. A 409 to a repeated request is a conflict with the earlier try,
// whose answer was lost, so that try has created the resource.
func (e *Error) Orphans(repeated bool) bool {
	return !e.Harmless() && e.Status != http.StatusOK || repeated && e.Status == http.StatusConflict
}

// Is422 reports whether the broker answered 422 with the given error code.
func (e *Error) Is422(code string) bool {
	return e.Status == http.StatusUnprocessableEntity && e.Response.Error == code
}

// Final reports whether the broker objects to the request itself, so that
// sending it again is of no use.
func (e *Error) Final() bool {
	switch e.Status {
	case http.StatusBadRequest, http.StatusConflict:
		return true
	case http.StatusUnprocessableEntity:
		return !e.Is422(osb.ErrorConcurrency) && !e.Is422(osb.ErrorMaintenanceInfoConflict)
	}
	return false
}

// unanswered describes a transport error. It leaves out addresses and ports, which differ between
// tries.
func (c *Client) unanswered(err error, connected bool) *Error {
	var (
		certificate *tls.CertificateVerificationError
		dns         *net.DNSError
	)
	switch {
	case connected && errors.Is(err, context.DeadlineExceeded):
		return &Error{problem: "the broker did not answer within " + c.config.Timeout.String()}
	case connected:
		return &Error{problem: "the connection to the broker broke"}
	case errors.As(err, &certificate):
		return NotSent("the broker's certificate is untrusted, expired or for another name: " +
			"check the Broker's spec.caBundle and spec.url")
	case errors.As(err, &dns):
		return NotSent("the broker's host name cannot be resolved")
	case errors.Is(err, syscall.ECONNREFUSED):
		return NotSent("the broker refused the connection")
	}
	return NotSent("cannot connect to the broker")
}
