package rollout

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/pkg/errors"
	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"

	v1 "github.com/tenon-dev/tenon/apis/apiextensions/v1"
	"github.com/tenon-dev/tenon/internal/core/cluster"
	"github.com/tenon-dev/tenon/internal/core/health"
	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/core/rollout"
	"github.com/tenon-dev/tenon/internal/core/selection"
	"github.com/tenon-dev/tenon/internal/runtime/status"
)

const (
	// movesPerPass lets a pause or an undo take effect within a large wave.
	movesPerPass = 200
	// concurrentMoves keeps ahead of the passes that the moves cause.
	concurrentMoves = 2
)

// roll takes the rollout's next step, and returns when the one after is due.
func (p *pass) roll(ctx context.Context) (time.Duration, error) {
	if p.comp.Spec.Rollout == nil {
		return 0, p.withhold(ctx)
	}
	current, err := p.currentStatus(ctx)
	if err != nil {
		return 0, err
	}
	step := rollout.Step{Status: current}
	if current.Phase != v1.RolloutComplete && current.Phase != v1.RolloutRolledBack {
		if err := p.loadFleet(ctx); err != nil {
			return 0, err
		}
		s := p.input(current)
		if valid := p.comp.Status.GetCondition(v1.TypeValid); valid.Status == corev1.ConditionFalse {
			s.Invalid = status.Note(valid.Message)
		}
		step = rollout.NewPlan(p.comp.Spec.Rollout).Next(s)
	}

	seen := p.comp.Status.Rollout
	step.Status.ObservedGeneration = p.comp.Generation
	if err := p.save(ctx, &step.Status); err != nil {
		return 0, err
	}
	// Until composites can see that a rollback is over, they would undo a move.
	if seen == nil || seen.Reverts() {
		return step.After, nil
	}
	return step.After, p.move(ctx, step)
}

// currentStatus returns the status of the latest revision's rollout, beginning it if need be.
func (p *pass) currentStatus(ctx context.Context) (v1.RolloutStatus, error) {
	latest, was := &p.revisions[0], p.comp.Status.Rollout
	stable := rollout.InheritedStable(p.comp, p.revisions)
	if stable == nil && was == nil {
		stable = p.revision(latest.Annotations[rollout.AnnotationFrom])
	}
	inherited := stable != nil
	switch {
	case inherited && rollout.Interrupted(p.comp, stable, latest):
		return rollout.Halt(stable, latest), nil
	case !inherited && was != nil:
		if stable = p.revision(was.StableRevision); stable != nil && was.Revision == latest.Name {
			return *was, nil
		}
	}
	if stable == nil || selection.Invalid(stable) && !inherited {
		var err error
		if stable, err = p.inferStable(ctx); err != nil {
			return v1.RolloutStatus{}, err
		}
	}
	proven, err := p.proven(ctx, stable)
	if proven {
		stable = latest
	}
	return rollout.Begin(latest.Name, stable.Name), err
}

// proven reports whether the latest revision renders as the stable one does, and so
// changes no composite. A new label can make it match composites that have an older revision.
func (p *pass) proven(ctx context.Context, stable *v1.CompositionRevision) (bool, error) {
	latest := &p.revisions[0]
	same := func(rev *v1.CompositionRevision) bool {
		return equality.Semantic.DeepEqual(rev.Spec.CompositionSpec, latest.Spec.CompositionSpec)
	}
	if stable.Name == latest.Name || !same(stable) {
		return stable.Name == latest.Name, nil
	}
	if err := p.loadFleet(ctx); err != nil {
		return false, err
	}
	return !slices.ContainsFunc(p.followers(stable), func(m *rollout.Member) bool {
		return !m.Ahead && !same(p.revision(m.Choice.Revision))
	}), nil
}

// inferStable is for a Composition that has just gained spec.rollout, or has lost
// its stable revision: the earlier revision that most composites have.
func (p *pass) inferStable(ctx context.Context) (*v1.CompositionRevision, error) {
	if len(p.revisions) == 1 {
		return &p.revisions[0], nil
	}
	if err := p.loadFleet(ctx); err != nil {
		return nil, err
	}
	users := map[string]int{}
	for _, m := range p.followers(nil) {
		users[m.Choice.Revision]++
	}
	history := p.history()
	earlier := slices.DeleteFunc(slices.Clone(p.revisions[1:]), func(rev v1.CompositionRevision) bool {
		return users[rev.Name] == 0 || history.Withheld(&rev)
	})
	if len(earlier) == 0 {
		return cmp.Or(history.Newest(p.revisions), &p.revisions[0]), nil
	}
	byUsers := func(a, b v1.CompositionRevision) int { return users[a.Name] - users[b.Name] }
	return new(slices.MaxFunc(earlier, byUsers)), nil
}

// save writes the rollout's status, and records an Event for a new phase or revision.
func (p *pass) save(ctx context.Context, next *v1.RolloutStatus) error {
	was := p.comp.Status.Rollout
	before := status.ConditionsOf(&p.comp.Status.ConditionedStatus)
	after := before.Only(func(t string) bool { return t != string(v1.TypeRolledOut) })
	if next != nil {
		after = before.With(p.Clock.Now(), rolledOut(next))
	}
	if equality.Semantic.DeepEqual(was, next) && slices.Equal(before, after) {
		return nil
	}
	p.comp.Status.Rollout, p.comp.Status.Conditions = next, status.TypedConditions(health.WithSummary(after))
	if err := p.client.Status().Update(ctx, p.comp); err != nil {
		return errors.Wrap(cluster.StaleIfGone(err), "cannot update the Composition's status")
	}
	if next != nil && (was == nil || was.Phase != next.Phase || was.Revision != next.Revision) {
		p.Record(p.comp, status.Event{
			Warning: next.Failed(), Reason: "Rollout" + string(next.Phase), Action: "RollOut",
			Message: "Revision " + next.Revision + ": " + cmp.Or(next.Message, string(next.Phase)),
		})
	}
	return nil
}

// move tries every composite, and returns the first failure.
func (p *pass) move(ctx context.Context, step rollout.Step) error {
	if len(step.Move) == 0 {
		return nil
	}
	stored := make(map[object.Ref]*cluster.Object, len(p.fleet.members))
	for o, m := range p.fleet.members {
		stored[m.Ref] = o
	}
	var group errgroup.Group
	group.SetLimit(concurrentMoves)
	for _, m := range step.Move[:min(len(step.Move), movesPerPass)] {
		var exempt any
		if m.Exempt() {
			exempt = "true"
		}
		patch := map[string]any{}
		object.Set(patch, exempt, "metadata", "annotations", object.AnnotationUnhealthyBefore)
		object.Set(patch, step.Status.Revision, p.fleet.composite(stored[m.Ref]).Path(object.FieldRevision, "name")...)
		group.Go(func() error {
			p.loop.GiveWay()
			_, err := p.fleet.store.Merge(ctx, stored[m.Ref], patch)
			return errors.Wrapf(cluster.StaleIfGone(err), "cannot update %s", m.Ref)
		})
	}
	return group.Wait()
}

// rolledOut returns the condition that repeats a rollout's phase.
func rolledOut(s *v1.RolloutStatus) object.Condition {
	c := object.Condition{
		Type: string(v1.TypeRolledOut), Status: object.Unknown, Reason: string(s.Phase), Message: s.Message,
	}
	switch {
	case s.Failed():
		c.Status = object.False
	case s.Phase == v1.RolloutComplete:
		c.Status = object.True
	}
	return c.At(s.ObservedGeneration)
}
