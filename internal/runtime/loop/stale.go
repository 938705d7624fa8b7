package loop

import (
	"context"
	"net/url"
	"strings"

	"github.com/pkg/errors"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/tenon-dev/tenon/internal/core/budget"
	"github.com/tenon-dev/tenon/internal/runtime/cache"
)

// ErrStale ends a pass that decided on a state which has since changed. The
// pass is repeated, and nothing is reported.
var ErrStale = cache.ErrStale

// IsStale reports whether err only says that the pass was overtaken, or found the
// memory that it needs taken.
func IsStale(err error) bool {
	if errors.Is(err, budget.ErrBusy) {
		return true
	}
	// A webhook may refuse with the code of a conflict, and will do so again.
	return errors.Is(err, ErrStale) || apierrors.IsConflict(err) && !strings.Contains(err.Error(), "denied the request")
}

// IsTransient reports whether err says nothing about the object: the pass was
// overtaken, or the server was out of reach. It is retried, not reported.
func IsTransient(err error) bool {
	var transport *url.Error
	return IsStale(err) || errors.As(err, &transport) || errors.Is(err, context.Canceled) ||
		apierrors.IsTooManyRequests(err) || apierrors.IsServerTimeout(err)
}

// StaleIfGone turns the NotFound of a write to a known object into ErrStale.
func StaleIfGone(err error) error {
	if apierrors.IsNotFound(err) {
		return ErrStale
	}
	return err
}
