package ordering

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/pkg/errors"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	catalog "github.com/tenon-dev/tenon/apis/catalog/v1alpha1"
	"github.com/tenon-dev/tenon/internal/catalog/offering"
	"github.com/tenon-dev/tenon/internal/core/object"
)

const (
	firstPause = 100 * time.Millisecond
	lastPause  = 2 * time.Second

	exitFailed   = 2
	exitTimedOut = 3
)

// A WaitError says that a request was stored, but then failed or did not finish in time.
type WaitError struct {
	message string
	code    int
}

// Error removes control characters, since the message may quote a broker and is printed to a
// terminal.
func (e *WaitError) Error() string {
	return strings.Join(strings.FieldsFunc(e.message, unicode.IsControl), " ")
}

// ExitCode tells a failure from a wait that ran out of time.
func (e *WaitError) ExitCode() int { return e.code }

// A Wait says how long to wait, and whom to tell of each new cause.
type Wait struct {
	Timeout time.Duration
	Report  func(o Object, cause string)
}

// AwaitReady waits until the object is ready with its present spec.
func (c *Client) AwaitReady(ctx context.Context, o Object, w Wait) error {
	return c.await(ctx, o, w, "ready", func(now *Object) (bool, error) { return isReady(o, now) })
}

// isReady reports whether the object is ready. It fails if more waiting cannot help.
func isReady(o Object, now *Object) (bool, error) {
	if now == nil || now.GetDeletionTimestamp() != nil {
		return false, &WaitError{o.String() + " was deleted", exitFailed}
	}
	progress := progressOf(*now)
	if progress.Refused {
		return false, &WaitError{o.String() + " failed: " + progress.Cause, exitFailed}
	}
	return progress.Ready, nil
}

// AwaitGone waits until the object is gone.
func (c *Client) AwaitGone(ctx context.Context, o Object, w Wait) error {
	return c.await(ctx, o, w, "gone", func(now *Object) (bool, error) { return now == nil, nil })
}

// await polls, since a user who may read an object may not be allowed to watch
// it. done gets nil once the object is gone.
func (c *Client) await(ctx context.Context, o Object, w Wait, goal string, done func(*Object) (bool, error)) error {
	limited, cancel := context.WithTimeout(ctx, w.Timeout)
	defer cancel()
	cause := "the API server has not answered"
	for pause := firstPause; ; pause = min(pause*3/2, lastPause) {
		now, err := c.current(limited, o)
		latest := cause
		switch {
		case apierrors.IsForbidden(err), apierrors.IsUnauthorized(err):
			return errors.Wrapf(err, "cannot wait for %s", o)
		case err == nil:
			if ok, err := done(now); ok || err != nil {
				return err
			}
			latest = progressOf(*now).Cause
		case limited.Err() == nil:
			// A long wait should outlast a restart of the API server.
			latest = "Cannot read it: " + err.Error()
		}
		if latest != cause {
			cause = latest
			w.Report(o, cause)
		}

		select {
		case <-time.After(pause):
		case <-limited.Done():
			if ctx.Err() != nil {
				return errors.Errorf("stopped waiting for %s, which carries on", o)
			}
			return &WaitError{fmt.Sprintf("%s is not %s in time: %s", o, goal, cause), exitTimedOut}
		}
	}
}

// current returns nil if the object is gone, or another has taken its name.
func (c *Client) current(ctx context.Context, o Object) (*Object, error) {
	stored, err := c.resource(o.kind).Get(ctx, o.GetName(), metav1.GetOptions{})
	if apierrors.IsNotFound(err) || err == nil && stored.GetUID() != o.GetUID() {
		return nil, nil
	}
	return &Object{stored, o.kind}, err
}

func progressOf(o Object) offering.Progress {
	if composes(o.kind) {
		return offering.ProgressOf(o.Unstructured)
	}
	return catalogProgress(o)
}

// mistakes are the reasons for not being Ready that last until someone edits the object, or the
// catalog changes.
var mistakes = []string{
	catalog.ReasonErrorWithParameters, catalog.ReasonErrorNonbindableServiceClass,
	catalog.ReasonReferencesNonexistentServiceClass, catalog.ReasonReferencesNonexistentServicePlan,
	catalog.ReasonReferencesDeletedServiceClass, catalog.ReasonReferencesDeletedServicePlan,
	catalog.ReasonAmbiguousServiceClass, catalog.ReasonAmbiguousServicePlan,
}

// catalogProgress reads the conditions of a Broker, an Instance or a Binding.
func catalogProgress(o Object) offering.Progress {
	current := offering.CurrentConditions(o.Unstructured)
	ready, failed := current.Get(catalog.ConditionReady), current.Get(catalog.ConditionFailed)
	switch {
	case o.GetDeletionTimestamp() != nil && ready.Status != object.False:
		return offering.Progress{Cause: "Waiting for the engine to delete it"}
	case failed.Status == object.True:
		return offering.Progress{Refused: true, Cause: cmp.Or(failed.Message, failed.Reason)}
	case ready.Status == object.False && slices.Contains(mistakes, ready.Reason):
		return offering.Progress{Refused: true, Cause: cmp.Or(ready.Message, ready.Reason)}
	case ready.Status == object.True:
		return offering.Progress{Ready: true}
	}
	return offering.Progress{Cause: cmp.Or(ready.Message, ready.Reason, "Waiting for the engine to act on it")}
}
