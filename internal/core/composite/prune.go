package composite

import (
	"context"
	"slices"
	"strings"

	"github.com/pkg/errors"

	"github.com/tenon-dev/tenon/internal/core/deletion"
	"github.com/tenon-dev/tenon/internal/core/inventory"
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
		// One that was never adopted is only struck from the record.
		if c.Stored.Controller != p.xr.GetUID() {
			p.inv.Remove(c)
		}
	}

	s := &pruner{pass: p, Inventory: p.inv.Members(state, targets), children: p.inv.ByID}
	if err := s.findProtected(ctx); err != nil {
		return err
	}
	if err := s.advance(ctx, s.Prune()); err != nil {
		return err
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
	if len(s.later) > 0 || slices.ContainsFunc(s.going, func(c *inventory.Observed) bool { return len(finalizersOf(c)) > 0 }) {
		state.Warn("pruning is under way. %s", s.progress())
	}
	problems := s.failures
	for _, k := range s.out.Removal.Kept {
		if err := inventory.NoteKept(state, k); err != nil {
			problems = append(problems, err.Error())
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
