package cluster

import (
	"context"
	"fmt"
	"net/url"
	"strings"
	"sync/atomic"

	"github.com/pkg/errors"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/tenon-dev/tenon/internal/core/budget"
	"github.com/tenon-dev/tenon/internal/core/rbac/rule"
)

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

// ErrLoading is the state of a Store until its first list ends.
var ErrLoading = errors.New("still loading")

// ErrStale says that a decision rests on a state which has since changed.
var ErrStale = errors.New("an object changed during the pass")

// NotServedError says that the API server does not have a kind.
type NotServedError struct {
	GVK schema.GroupVersionKind
	// Alternative is another version at which a CRD serves the kind, if any.
	Alternative string
}

func (e *NotServedError) Error() string {
	fix := "install its CRD or provider"
	if e.Alternative != "" {
		fix = "use version " + e.Alternative
	}
	return fmt.Sprintf("the API server does not serve kind %s in %s: %s", e.GVK.Kind, e.GVK.GroupVersion(), fix)
}

// A Denial is the server's refusal of a request for want of a permission. A
// refusal by admission or quota has the same code, and is not one.
type Denial struct {
	rule.Permission
	// Needed holds the permission, and the others that the same work will need.
	Needed rule.Set

	Cause error
	// Granted is set once the permission is. It is nil for a watch, which retries by itself.
	Granted *atomic.Bool
}

func (d *Denial) Error() string { return rule.Lacks(d.Permission, d.Needed) }

func (d *Denial) Unwrap() error { return d.Cause }

// Lifted reports whether err is a Denial whose permission has been granted since.
func Lifted(err error) bool {
	var d *Denial
	return errors.As(err, &d) && d.Granted != nil && d.Granted.Load()
}
