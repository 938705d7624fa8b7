package composite

import (
	"context"
	"slices"
	"strings"

	"github.com/pkg/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tenon-dev/tenon/internal/compose/step"
	"github.com/tenon-dev/tenon/internal/controller/usage"
	"github.com/tenon-dev/tenon/internal/engine"
)

// prune deletes the children that are no longer desired. It waits until every
// desired resource is in place, since one that failed may be a replacement.
func (p *pass) prune(ctx context.Context, state *step.State, targets []*target) error {
	leftovers := p.inventory.leftovers(targets)
	if len(leftovers) == 0 || anyFailed(targets) {
		return nil
	}
	// A Usage comes after its user, and stays if that cannot be deleted yet: a
	// pruned Usage whose user is not going protects nothing.
	slices.SortStableFunc(leftovers, func(a, b *child) int { return rank(a.ref) - rank(b.ref) })
	refused := map[string]bool{}
	var failures []string
	for _, c := range leftovers {
		if _, withheld := state.Withheld[c.name]; withheld || usage.IsUsage(c.ref.GVK().GroupKind()) && refused[usage.User(c.object).ID()] {
			continue
		}
		// One that was never adopted is only struck from the record.
		if c.stored.Controller == p.xr.GetUID() && !c.stored.Deleting {
			err := c.store.Delete(ctx, c.stored, metav1.DeletePropagationBackground)
			if engine.IsPassing(err) {
				return err
			}
			if err != nil {
				failures = append(failures, errors.Wrapf(err, "cannot delete %s", c.ref).Error())
				refused[c.ref.ID()] = true
				continue
			}
			p.wrote = true
		}
		p.inventory.remove(c)
	}
	// The reference goes only after the delete, so that a crash leaks nothing.
	if err := p.record(ctx, targets); err != nil {
		return err
	}
	if len(failures) > 0 {
		return errors.New(strings.Join(failures, "; "))
	}
	return nil
}
