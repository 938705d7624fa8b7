package rollout

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/tenon-dev/tenon/internal/core/health"
	"github.com/tenon-dev/tenon/internal/core/object"
)

// Health is what a composite's verdict means to a rollout.
type Health int

const (
	// Pending is for a composite that has lost nothing, but has yet to prove its spec.
	Pending Health = iota
	// Healthy is for one whose condition Healthy is True at its present generation.
	Healthy
	// Unhealthy is for one that is failing, or is not ready.
	Unhealthy
)

// A Member is what a rollout needs to know of a composite.
type Member struct {
	Ref    object.Ref
	Labels labels.Set
	Choice object.Choice
	Health Health
	// Edited marks a Pending one whose verdict, on an earlier spec, was True.
	Edited bool
	// HealthySince is zero unless it is Healthy, and LaggingSince unless it is ready
	// and only waits for its resources to take an edit.
	HealthySince, LaggingSince time.Time
	// Cause says why it is not Healthy.
	Cause string
	// GraceUntil is until when an Unhealthy one's failure is taken to be transient.
	GraceUntil time.Time
	// FailingSince, unless it is zero, is since when it has been failing with every
	// resource ready, and so with nothing on its way that could mend it.
	FailingSince time.Time
	// Composites that are paused or being deleted take no new revision.
	Paused, Deleting bool
	// UnhealthyBefore says that it is annotated as unhealthy from before it got its revision.
	UnhealthyBefore bool
	// Ahead says that its revision is later than the stable one. MemberOf cannot tell.
	Ahead bool
}

// MemberOf reads a composite.
func MemberOf(xr object.Composite) *Member {
	m := &Member{
		Ref:             object.RefTo(xr.Object),
		Labels:          xr.GetLabels(),
		Choice:          xr.Choice(),
		Paused:          meta.IsPaused(xr),
		Deleting:        meta.WasDeleted(xr),
		UnhealthyBefore: object.Annotation(xr.Object, object.AnnotationUnhealthyBefore) != "",
	}
	conditions := object.ConditionsOf(xr.Object)
	verdict, ready := conditions.Get(object.TypeHealthy), conditions.Get(object.TypeReady)
	m.Cause = health.Of(xr.Object).Message
	switch {
	case verdict.Type == "":
		// It was stored without a verdict, and is about to get one.
		m.Edited = ready.Status == object.True && conditions.Get(object.TypeSynced).Status == object.True
	case verdict.ObservedGeneration != xr.GetGeneration():
		m.Edited = verdict.Status == object.True
	case verdict.Status == object.True:
		m.Health, m.HealthySince = Healthy, verdict.Since()
	case verdict.Status == object.False:
		m.Health = Unhealthy
		// The engine's own failures show at once. Any other verdict has had its grace.
		if verdict.Reason == object.ReasonError {
			m.GraceUntil = verdict.Since().Add(health.Grace)
		}
		if ready.Status == object.True {
			m.FailingSince = later(verdict.Since(), ready.Since())
		}
	case ready.Status != object.True:
		m.Health, m.GraceUntil = Unhealthy, ready.Since().Add(health.Grace)
	case verdict.Reason == health.ReasonProgressing, verdict.Reason == health.ReasonPending:
		m.LaggingSince = verdict.Since()
	}
	return m
}

// At returns a copy of the member as of a time. One that has begun to lag only lately
// is taken to be in mid-edit, and so is not exempt.
func (m *Member) At(now time.Time) *Member {
	out := *m
	out.Edited = m.Edited || now.Before(m.LaggingSince.Add(defaultTimeout))
	return &out
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}

// Exempt reports whether a member's health says nothing about a new revision.
// One that an earlier, unfinished rollout has broken is not exempt: it is the
// best test of the revision that is meant to mend it.
func (m *Member) Exempt() bool {
	if m.Ahead {
		return m.UnhealthyBefore
	}
	return m.Health != Healthy && !m.Edited
}

// missing returns the members that a wave has yet to reach.
func (w wave) missing(fleet []*Member, target string) []*Member {
	rest := slices.DeleteFunc(slices.Clone(fleet), func(m *Member) bool { return m.Choice.Revision == target })
	rank := func(m *Member) int {
		switch {
		case m.Exempt():
			return 3
		case m.Ahead:
			return 0
		case m.Edited:
			return 2 // Its own edit may be what breaks it.
		}
		return 1
	}
	slices.SortFunc(rest, func(a, b *Member) int { return cmp.Or(rank(a)-rank(b), byName(a, b)) })
	if w.selector != nil {
		return slices.DeleteFunc(rest, func(m *Member) bool { return !w.selector.Matches(m.Labels) })
	}
	return rest[:min(len(rest), max(0, w.total(len(fleet))-(len(fleet)-len(rest))))]
}

// total returns how many composites of a fleet have the revision after a wave that is no selector.
func (w wave) total(fleet int) int { return max(w.count, (fleet*w.percent+99)/100) }

func byName(a, b *Member) int {
	return cmp.Or(strings.Compare(a.Ref.Namespace, b.Ref.Namespace), strings.Compare(a.Ref.Name, b.Ref.Name))
}
