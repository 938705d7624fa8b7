package rollout

import (
	"cmp"
	"slices"
	"strings"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/tenon-dev/tenon/internal/resource"
)

// Health is what a composite's conditions say of its present spec.
type Health int

// A composite is Pending until its conditions describe its present generation.
const (
	Pending Health = iota
	Healthy
	Unhealthy
)

// A Member is what a rollout needs to know of a composite.
type Member struct {
	Ref    resource.Ref
	Labels labels.Set
	Choice resource.Choice
	Health Health
	// Edited marks a Pending one whose last report was synced and ready.
	Edited bool
	// Cause says why it is Unhealthy.
	Cause string
	// Idle composites are paused or being deleted, and take no new revision.
	Idle bool
	// UnhealthyBefore is the annotation.
	UnhealthyBefore bool
	// Ahead says that its revision is later than the stable one. MemberOf cannot tell.
	Ahead bool
}

// MemberOf reads a composite.
func MemberOf(xr resource.Composite) *Member {
	m := &Member{
		Ref:             resource.RefTo(xr.Object),
		Labels:          xr.GetLabels(),
		Choice:          xr.Choice(),
		Health:          Healthy,
		Idle:            meta.IsPaused(xr) || meta.WasDeleted(xr),
		UnhealthyBefore: resource.Annotation(xr.Object, resource.AnnotationUnhealthyBefore) != "",
	}
	conditions := resource.ConditionsOf(xr.Object)
	synced, ready := conditions.Get(resource.TypeSynced), conditions.Get(resource.TypeReady)
	for _, c := range []resource.Condition{synced, ready} {
		if c.ObservedGeneration != xr.GetGeneration() {
			m.Health, m.Edited = Pending, synced.Status == resource.True && ready.Status == resource.True
			break
		}
		if c.Status != resource.True {
			m.Health, m.Cause = Unhealthy, cmp.Or(c.Message, c.Type+" is "+c.Status)
			break
		}
	}
	return m
}

// Excused reports whether a member's health says nothing about a new revision.
// One that an earlier, unfinished rollout has broken is not excused: it is the
// best test of the revision that is meant to mend it.
func (m *Member) Excused() bool {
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
		case m.Excused():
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
	total := max(w.count, (len(fleet)*w.percent+99)/100)
	return rest[:min(len(rest), max(0, total-(len(fleet)-len(rest))))]
}

func byName(a, b *Member) int {
	return cmp.Or(strings.Compare(a.Ref.Namespace, b.Ref.Namespace), strings.Compare(a.Ref.Name, b.Ref.Name))
}
