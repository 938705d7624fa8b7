package composite

import (
	"slices"
	"time"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/tenon-dev/tenon/internal/core/cluster"
	"github.com/tenon-dev/tenon/internal/core/health"
	"github.com/tenon-dev/tenon/internal/core/object"
)

const (
	firstRetryDelay = 250 * time.Millisecond
	maxRetryDelay   = 30 * time.Second
	// After maxUnstablePasses that neither settle nor make progress, the cause is a render that differs each time.
	maxUnstablePasses = 3
	maxHold           = 30 * time.Second
)

// A Memory is what one pass over a composite leaves for the next. Losing it
// costs a few requests, never correctness.
type Memory struct {
	// A failing composite tries its refused writes again only when they are
	// due, however often events wake it in between.
	delay     time.Duration
	retryAt   time.Time
	due       bool
	requested string
	refusals  map[string]refusal // By the object's ID.

	// unstablePasses counts the passes in a row that were still writing at their last round, without progress.
	unstablePasses int
	progress       progress

	repairs map[string]driftBackoff // By the object's ID.
	// repairIn is the time until a repair that this pass put off.
	repairIn time.Duration

	// gone holds the objects that a deleted composite has seen the last of, by ID,
	// with its UID: another composite may come to have its name.
	gone map[string]types.UID

	// held holds the released objects that the garbage collector is kept off, until heldUntil.
	held      []object.Ref
	heldUntil time.Time

	// deleting holds the desired resources that were last seen being deleted, by ID.
	deleting map[string]bool

	health health.Monitor
	// writtenSinceVerdict holds the resources that were written since the last verdict, by ID.
	writtenSinceVerdict map[string]bool

	// statusRefused is set once it has been announced that the status is refused.
	statusRefused bool
	// announced holds the results of the last render that became events.
	announced map[string]bool
}

type refusal struct {
	digest string
	err    error
	// fresh marks a refusal from this pass.
	fresh bool
}

func (m *Memory) noteDeleting(id string) {
	if m.deleting == nil {
		m.deleting = map[string]bool{}
	}
	m.deleting[id] = true
}

// refusal returns the server's answer to this same intent, unless it is time to
// ask again.
func (m *Memory) refusal(id, digest string) error {
	if r, ok := m.refusals[id]; ok && r.digest == digest && (r.fresh || !m.due) && !cluster.Lifted(r.err) {
		return r.err
	}
	return nil
}

// refuse notes a refusal, and returns the error to report.
func (m *Memory) refuse(id, digest string, err error) error {
	// Of several unknown fields, the server names one at random.
	if r := m.refusals[id]; r.digest == digest && cluster.IsUnknownField(r.err) && cluster.IsUnknownField(err) {
		err = r.err
	}
	if m.refusals == nil {
		m.refusals = map[string]refusal{}
	}
	m.refusals[id] = refusal{digest: digest, err: err, fresh: true}
	return err
}

// refusedName reports whether the server objected to the object's very name.
func (m *Memory) refusedName(id string) bool {
	causes := []metav1.CauseType{metav1.CauseTypeFieldValueInvalid, metav1.CauseTypeTooLong, metav1.CauseTypeForbidden}
	return slices.ContainsFunc(causes, func(t metav1.CauseType) bool {
		cause, ok := apierrors.StatusCause(m.refusals[id].err, t)
		return ok && cause.Field == "metadata.name"
	})
}

// failed returns how long until the next try.
func (m *Memory) failed(now time.Time) time.Duration {
	if m.due {
		m.delay = min(max(2*m.delay, firstRetryDelay), maxRetryDelay)
		m.retryAt = now.Add(m.delay)
	}
	return max(m.retryAt.Sub(now), time.Millisecond)
}

// hold returns how long a composite that never settles must wait. A template
// with a timestamp or a random value would otherwise be woken by its own writes
// without end.
func (m *Memory) hold() time.Duration {
	if m.unstablePasses < maxUnstablePasses {
		return 0
	}
	return backoff(m.unstablePasses - maxUnstablePasses)
}

func backoff(step int) time.Duration { return min(time.Second<<min(step, 8), maxHold) }

func (m *Memory) noteHeld(ref object.Ref, now time.Time) {
	if !slices.Contains(m.held, ref) {
		m.held, m.heldUntil = append(m.held, ref), now.Add(collectorDelay)
	}
}

func (m *Memory) noteGone(id string, composite types.UID) {
	if m.gone == nil {
		m.gone = map[string]types.UID{}
	}
	m.gone[id] = composite
}

func (m *Memory) succeeded() {
	m.delay, m.retryAt, m.refusals = 0, time.Time{}, nil
}

// begin starts a pass.
func (m *Memory) begin(xr object.Composite, now time.Time) {
	requested := object.Annotation(xr.Object, meta.AnnotationKeyReconcileRequestedAt)
	m.due, m.requested = !now.Before(m.retryAt) || requested != m.requested, requested
	m.forgetOldDrift(now)
	m.progress.forgetOld(now)
	for id, r := range m.refusals {
		r.fresh = false
		m.refusals[id] = r
	}
}

// ShrinksIn returns when a pass that finds nothing to do would drop what is kept of a chain, or zero.
func (m *Memory) ShrinksIn(now time.Time) time.Duration {
	if m.progress.lastWrite.IsZero() {
		return 0
	}
	return m.progress.lastWrite.Add(progressForgottenAfter + time.Second).Sub(now)
}

// Empty reports whether there is nothing worth keeping for the next pass.
func (m *Memory) Empty() bool {
	return len(m.held) == 0 && m.progress.lastWrite.IsZero() &&
		m.delay == 0 && !m.statusRefused && m.unstablePasses == 0 && len(m.repairs) == 0 && len(m.refusals) == 0 &&
		m.announced == nil && m.gone == nil && m.health.Idle() && m.writtenSinceVerdict == nil
}
