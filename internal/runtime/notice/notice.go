// Package notice keeps the status of definitions, Compositions and Functions,
// and says when a change of a condition is news.
package notice

import (
	"net/http"
	"slices"
	"strings"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	"github.com/pkg/errors"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tenon-dev/tenon/internal/core/rbac/rule"
	"github.com/tenon-dev/tenon/internal/runtime/loop"
)

const (
	// eventLimit is the most bytes that the API server takes in an Event's note.
	eventLimit = 1024

	// messageLimit keeps a message that quotes a user's text readable.
	messageLimit = 8192
)

// Set records the condition, keeping its transition time while its status
// holds. It reports whether more than observedGeneration changed.
func Set(status *xpv2.ConditionedStatus, c xpv2.Condition) (news bool) {
	c.LastTransitionTime = metav1.Now().Rfc3339Copy()
	c.Message = clip(c.Message, messageLimit)
	i := slices.IndexFunc(status.Conditions, func(old xpv2.Condition) bool { return old.Type == c.Type })
	if i < 0 {
		status.Conditions = append(status.Conditions, c)
		return true
	}
	old := status.Conditions[i]
	if old.Status == c.Status {
		c.LastTransitionTime = old.LastTransitionTime
	}
	status.Conditions[i] = c
	return old.Status != c.Status || old.Reason != c.Reason || old.Message != c.Message
}

// Note shortens a message to fit in an Event.
func Note(message string) string {
	return clip(message, eventLimit)
}

// Cause describes a failed request in words that are the same on every try.
func Cause(err error) string {
	if request, denied := rule.Denied(err); denied {
		return rule.Lacks(request.Permission, rule.Set{request.Permission: true})
	}
	var status *apierrors.StatusError
	if !errors.As(err, &status) {
		return "the API server did not answer"
	}
	if d := status.ErrStatus.Details; apierrors.IsInvalid(err) && d != nil && len(d.Causes) > 0 {
		causes := make([]string, len(d.Causes))
		for i, c := range d.Causes {
			causes[i] = c.Field + ": " + c.Message
		}
		slices.Sort(causes)
		return strings.Join(causes, "; ")
	}
	if status.ErrStatus.Code >= http.StatusInternalServerError {
		return "the API server failed; Tenon's log has its answer"
	}
	return status.ErrStatus.Message
}

// Stale reports whether a write failed because the cache is behind. The event
// that it has yet to deliver starts another pass, so there is nothing to report.
func Stale(err error) bool {
	return loop.IsStale(err) || apierrors.IsAlreadyExists(err)
}

// IgnoreStale returns nil when a write failed because the object has changed or
// gone since it was cached.
func IgnoreStale(err error) error {
	if Stale(err) || apierrors.IsNotFound(err) {
		return nil
	}
	return err
}

func clip(s string, limit int) string {
	const ellipsis = "..."
	if len(s) <= limit {
		return s
	}
	return strings.ToValidUTF8(s[:limit-len(ellipsis)], "") + ellipsis
}
