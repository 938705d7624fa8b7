package composite

import (
	"context"
	"slices"
	"strings"

	"github.com/pkg/errors"

	"github.com/tenon-dev/tenon/internal/compose/step"
	"github.com/tenon-dev/tenon/internal/controller/removal"
	"github.com/tenon-dev/tenon/internal/lifecycle"
)

// prune takes the next step in removing the children that are no longer desired.
// It waits until every desired resource is in place, since one that failed may
// be a replacement, or may still use what is to go.
func (p *pass) prune(ctx context.Context, state *step.State, targets []*target) error {
	leftovers := slices.DeleteFunc(p.inventory.leftovers(targets), func(c *child) bool {
		_, withheld := state.Withheld[c.name]
		return withheld
	})
	if len(leftovers) == 0 || anyFailed(targets) {
		return nil
	}
	if name := lifecycle.PendingRename(p.revision.Spec.Pipeline, state, p.request().Resources); name != "" {
		state.Warn("nothing is pruned until resource %q renders, since it may have a former name", name)
		return nil
	}
	for _, c := range leftovers {
		// One that was never adopted is only struck from the record.
		if c.stored.Controller != p.xr.GetUID() {
			p.inventory.remove(c)
		}
	}

	s := &sweep{pass: p, Inventory: p.members(state, targets), children: p.inventory.children}
	if err := s.survey(ctx); err != nil {
		return err
	}
	if err := s.advance(ctx, s.Prune()); err != nil {
		return err
	}
	// A reference goes only after its delete, so that a crash leaks nothing, and
	// only with its object if anything could be waiting for that.
	s.going = slices.DeleteFunc(s.going, func(c *child) bool {
		awaited := len(s.Order[c.ref.ID()]) > 0 || len(s.later) > 0 || c.store.Kind().Composes || lifecycle.Awaited(p.xr.Object)
		if !awaited {
			s.done = append(s.done, c)
		}
		return !awaited
	})
	for _, c := range s.done {
		p.inventory.remove(c)
	}
	if err := p.record(ctx, state, targets); err != nil {
		return err
	}
	return s.reportPrune(state)
}

// reportPrune warns of what takes time, and fails for what takes a person.
func (s *sweep) reportPrune(state *step.State) error {
	if len(s.later) > 0 || slices.ContainsFunc(s.going, func(c *child) bool { return len(finalizersOf(c)) > 0 }) {
		state.Warn("pruning is under way. %s", s.progress())
	}
	problems := s.failures
	for _, k := range s.kept {
		if k.For.Withheld {
			state.Warn("%s is not pruned yet, since resource %q depends on it and cannot be updated", k.Ref, k.For.Name)
		} else {
			problems = append(problems, "cannot prune "+k.Ref.String()+", which "+k.For.Ref.String()+" needs")
		}
	}
	if len(s.protected) > 0 {
		problems = append(problems, "cannot prune what the Composition no longer has. "+removal.DescribeProtected(s.protected))
	}
	if len(problems) == 0 {
		return nil
	}
	return errors.New(strings.Join(problems, "; "))
}
