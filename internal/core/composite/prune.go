package composite

import (
	"context"
	"slices"
	"strings"

	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/types"

	"github.com/tenon-dev/tenon/internal/core/deletion"
	"github.com/tenon-dev/tenon/internal/core/inventory"
	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/core/redact"
	"github.com/tenon-dev/tenon/internal/core/removal"
	"github.com/tenon-dev/tenon/internal/pipeline/step"
)

// prune takes the next step in removing the children that are no longer desired.
func (p *pass) prune(ctx context.Context, state *step.State, targets []*inventory.Desired) error {
	leftovers := p.inv.Leaving(state, targets)
	if len(leftovers) == 0 {
		return nil
	}
	for _, c := range leftovers {
		// One that cannot be adopted is only struck from the record.
		if c.Stored.Controller != p.xr.GetUID() {
			p.inv.Remove(c)
		}
	}

	s := &pruner{pass: p, Inventory: p.inv.Members(state, targets), children: p.inv.ByID}
	if err := s.findObstacles(ctx); err != nil {
		return err
	}
	if err := s.advance(ctx, s.Prune()); err != nil {
		return err
	}
	// A pass that also applies may only be replacing what it deletes.
	if s.deletedAny && len(p.applied) == 0 {
		p.out.Progressed = p.Memory.progress.notePrune(len(p.inv.ByID), p.Clock.Now())
	}
	// A reference goes only after its delete, so that a crash leaks nothing, and
	// only with its object if anything could be waiting for that.
	s.going = slices.DeleteFunc(s.going, func(c *inventory.Observed) bool {
		awaited := len(s.Order[c.Ref.ID()]) > 0 || len(s.later) > 0 || c.Composes() || deletion.Awaited(p.xr.Object)
		if !awaited {
			s.done = append(s.done, c)
		}
		return !awaited
	})
	for _, c := range s.done {
		p.inv.Remove(c)
	}
	if err := p.record(ctx, state, targets); err != nil {
		return err
	}
	return s.reportPrune(state)
}

// reportPrune warns of what takes time, and fails for what takes a person.
func (s *pruner) reportPrune(state *step.State) error {
	if len(s.later) > 0 ||
		slices.ContainsFunc(s.going, func(c *inventory.Observed) bool { return len(finalizersOf(c)) > 0 }) {
		state.Warn("pruning is under way. %s", s.progress())
	}
	problems := s.failures
	for _, k := range s.out.Removal.Kept {
		if err := inventory.NoteKept(state, k); err != nil {
			problems = append(problems, err.Error())
		}
	}
	if len(s.obstacles) > 0 {
		problems = append(problems, "cannot prune what the Composition no longer has. "+
			removal.Describe(s.obstacles))
	}
	if len(problems) == 0 {
		return nil
	}
	return errors.New(strings.Join(problems, "; "))
}

// A pruner takes one pass's step in removing children, whether they are pruned or
// their composite is deleted.
type pruner struct {
	*pass
	deletion.Inventory
	children map[string]*inventory.Observed // By the object's ID.

	// obstacles holds the objects in the way, those of nested composites too.
	obstacles []removal.Obstacle
	// done need no more of the composite, going are being deleted, and later wait
	// for their wave.
	done, going, later []*inventory.Observed
	failures           []string
	// deletedAny says that this pass has begun the deletion of a child.
	deletedAny bool
}

func foundOf(c *inventory.Observed) *removal.Found {
	return &removal.Found{Ref: c.Ref, Store: c.Store, Stored: c.Stored}
}

// findObstacles looks for obstacles in and beneath the members that are leaving.
func (s *pruner) findObstacles(ctx context.Context) error {
	going := map[types.UID]bool{}
	for _, m := range s.Members {
		if m.IsRemoved() && !m.IsOrphan() {
			going[s.children[m.Ref.ID()].Stored.UID] = true
		}
	}
	for i := range s.Members {
		m := &s.Members[i]
		if !m.IsRemoved() {
			continue
		}
		found := foundOf(s.children[m.Ref.ID()])
		found.Watch(s.Cluster)
		obstacles, staying, err := removal.ObstaclesAt(ctx, s.Cluster, found, going)
		if err != nil {
			return err
		}
		m.Obstructed, m.Orphans, s.obstacles = len(obstacles) > 0, staying, append(s.obstacles, obstacles...)
	}
	return nil
}

// advance releases what the plan releases, and deletes its first wave. It notes
// a refusal, and goes on.
func (s *pruner) advance(ctx context.Context, plan deletion.Plan) error {
	s.out.Removal = plan
	for _, m := range plan.Release {
		c := s.children[m.Ref.ID()]
		if err := s.release(ctx, c); err != nil {
			// Nothing follows: a Namespace that is not released may hold the next.
			return s.note(s.quote(err, c))
		}
		s.done, s.out.Wrote = append(s.done, c), true
	}
	refused := map[string]bool{}
	for i, wave := range plan.Waves {
		for _, m := range wave {
			c := s.children[m.Ref.ID()]
			if refused[m.User.ID()] {
				continue
			}
			if i > 0 && !c.Stored.Deleting {
				s.later = append(s.later, c)
				continue
			}
			err := s.quote(s.delete(ctx, c), c)
			refused[c.Ref.ID()] = err != nil
			if err := s.note(err); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *pruner) delete(ctx context.Context, c *inventory.Observed) error {
	wrote, err := removal.Delete(ctx, c.Store, c.Stored, c.Composes())
	s.out.NoteWrite(wrote)
	if err == nil {
		s.out.Deleted, s.deletedAny = append(s.out.Deleted, c), s.deletedAny || !c.Stored.Deleting
	}
	switch {
	case err != nil:
	case deletion.IsUsage(c.Ref):
		// It lingers for as long as it must, and holds its object by itself.
		s.done = append(s.done, c)
	default:
		s.going = append(s.going, c)
	}
	return err
}

// quote masks a refusal to delete or release a child, which may repeat its values.
func (s *pruner) quote(err error, c *inventory.Observed) error {
	return redact.Error(err, func(message string) string { return s.out.Secrets.Quote(message, c.Object) })
}

// note keeps a refusal for the report, and returns any other error.
func (s *pruner) note(err error) error {
	if err == nil || interrupts(err) {
		return err
	}
	s.failures = append(s.failures, err.Error())
	return nil
}

// progress says what is being waited for, and what comes after.
func (s *pruner) progress() string {
	var going, later, sentences []string
	for _, c := range s.going {
		going = append(going, c.Ref.String()+whyRemaining(c))
	}
	for _, c := range s.later {
		later = append(later, c.Ref.String())
	}
	if len(going) > 0 {
		sentences = append(sentences, "Remaining resources: "+strings.Join(going, ", "))
	}
	if len(later) > 0 {
		sentences = append(sentences, "Still to be deleted: "+strings.Join(later, ", "))
	}
	return strings.Join(sentences, ". ")
}

// whyRemaining says why a deleted child is still there.
func whyRemaining(c *inventory.Observed) string {
	if c.Composes() {
		if cause := removal.Waiting(c.Object); cause != "" {
			return " (" + cause + ")"
		}
	}
	if finalizers := finalizersOf(c); len(finalizers) > 0 {
		return " (held by " + strings.Join(finalizers, ", ") + ")"
	}
	return ""
}

func finalizersOf(c *inventory.Observed) []string {
	var names []string
	for _, item := range object.Slice(c.Object, "metadata", "finalizers") {
		if name, ok := item.(string); ok {
			names = append(names, name)
		}
	}
	return names
}
