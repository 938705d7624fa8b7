package composite

import (
	"slices"
	"sync"
	"time"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/tenon-dev/tenon/internal/core/health"
	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/runtime/cache"
	"github.com/tenon-dev/tenon/internal/runtime/loop"
)

const (
	firstRetryDelay = 250 * time.Millisecond
	// After restlessPasses that do not settle, the cause is not a long chain of
	// resources, but a render that differs each time.
	restlessPasses = 3
	maxHold        = 30 * time.Second
)

// A memory is what one pass over a composite leaves for the next. Losing it
// costs a few requests, never correctness.
type memory struct {
	// A failing composite tries its refused writes again only when they are
	// due, however often events wake it in between.
	delay     time.Duration
	retryAt   time.Time
	due       bool
	requested string
	refusals  map[string]refusal // By the object's ID.

	// restless counts the passes in a row that were still writing at their last
	// round.
	restless int

	contests map[string]contest // By the object's ID.
	// repairIn is the time until a repair that this pass put off.
	repairIn time.Duration

	// gone holds the objects that a deleted composite has seen the last of, by ID,
	// with its UID: another composite may come to have its name.
	gone map[string]types.UID

	health health.Monitor
	// unjudged holds the resources that were written since the last verdict, by ID.
	unjudged map[string]bool

	// mute is set once it has been announced that the status is refused.
	mute bool
	// announced holds the results of the last render that became events.
	announced map[string]bool
}

type refusal struct {
	digest string
	err    error
	// fresh marks a refusal from this pass.
	fresh bool
}

// refusal returns the server's answer to this same intent, unless it is time to
// ask again.
func (m *memory) refusal(id, digest string) error {
	if r, ok := m.refusals[id]; ok && r.digest == digest && (r.fresh || !m.due) && !cache.Lifted(r.err) {
		return r.err
	}
	return nil
}

// refuse notes a refusal, and returns the error to report.
func (m *memory) refuse(id, digest string, err error) error {
	// Of several unknown fields, the server names one at random.
	if r := m.refusals[id]; r.digest == digest && cache.IsUnknownField(r.err) && cache.IsUnknownField(err) {
		err = r.err
	}
	if m.refusals == nil {
		m.refusals = map[string]refusal{}
	}
	m.refusals[id] = refusal{digest: digest, err: err, fresh: true}
	return err
}

// refusedName reports whether the server objected to the object's very name.
func (m *memory) refusedName(id string) bool {
	causes := []metav1.CauseType{metav1.CauseTypeFieldValueInvalid, metav1.CauseTypeTooLong, metav1.CauseTypeForbidden}
	return slices.ContainsFunc(causes, func(t metav1.CauseType) bool {
		cause, ok := apierrors.StatusCause(m.refusals[id].err, t)
		return ok && cause.Field == "metadata.name"
	})
}

// failed returns how long until the next try.
func (m *memory) failed(now time.Time) time.Duration {
	if m.due {
		m.delay = min(max(2*m.delay, firstRetryDelay), loop.MaxRetryDelay)
		m.retryAt = now.Add(m.delay)
	}
	return max(m.retryAt.Sub(now), time.Millisecond)
}

// hold returns how long a composite that never settles must wait. A template
// with a timestamp or a random value would otherwise be woken by its own writes
// without end.
func (m *memory) hold() time.Duration {
	if m.restless < restlessPasses {
		return 0
	}
	return backoff(m.restless - restlessPasses)
}

func backoff(step int) time.Duration { return min(time.Second<<min(step, 8), maxHold) }

func (m *memory) noteGone(id string, composite types.UID) {
	if m.gone == nil {
		m.gone = map[string]types.UID{}
	}
	m.gone[id] = composite
}

func (m *memory) succeeded() {
	m.delay, m.retryAt, m.refusals = 0, time.Time{}, nil
}

// memories holds a memory only for the composites that have something in it.
type memories struct {
	byKey sync.Map
}

func (ms *memories) recall(key types.NamespacedName, xr object.Composite, now time.Time) *memory {
	m := &memory{}
	if known, ok := ms.byKey.Load(key); ok {
		m, _ = known.(*memory)
	}
	requested := object.Annotation(xr.Object, meta.AnnotationKeyReconcileRequestedAt)
	m.due, m.requested = !now.Before(m.retryAt) || requested != m.requested, requested
	m.endContests(now)
	for id, r := range m.refusals {
		r.fresh = false
		m.refusals[id] = r
	}
	return m
}

func (ms *memories) keep(key types.NamespacedName, m *memory) {
	if m.delay == 0 && !m.mute && m.restless == 0 && len(m.contests) == 0 && len(m.refusals) == 0 && m.announced == nil && m.gone == nil &&
		m.health.Idle() && m.unjudged == nil {
		ms.forget(key)
		return
	}
	ms.byKey.Store(key, m)
}

func (ms *memories) forget(key types.NamespacedName) { ms.byKey.Delete(key) }
