package composite

import (
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/tenon-dev/tenon/internal/core/inventory"
)

const (
	// shortChain is how many resources a composite can create, edit or prune in turn without ever being throttled.
	// The progress of such a composite is not tracked, which keeps its Memory empty.
	shortChain = 6
	// freeApplies is in how many passes an apply of one resource counts as progress: a create, and two edits.
	freeApplies = 3
	// progressForgottenAfter is longer than maxHold, so a fight that is held up still counts as one.
	progressForgottenAfter = 2 * maxHold
)

// A progress tells a long chain of resources from a fight, although both write in pass after pass. A chain moves on
// to other resources. A fight comes back to the same ones, or keeps replacing them. Until the composite has left its
// resources alone for progressForgottenAfter, their number bounds what can count as progress.
type progress struct {
	// applies counts those of each desired resource by name, up to freeApplies. best is the highest sum so far.
	applies map[string]int
	best    int
	// fewest is the least number of resources that the composite has had at a prune, or zero.
	fewest    int
	lastWrite time.Time
}

// noteApplies takes the targets of a pass, and the names of those that it has created or edited. It reports whether
// that is progress.
func (g *progress) noteApplies(targets []*inventory.Desired, applied sets.Set[string], now time.Time) bool {
	if len(applied) == 0 || len(targets) <= shortChain {
		return false
	}
	// Only present names count, so a resource that takes the place of another adds nothing to the sum.
	applies, sum := make(map[string]int, len(targets)), 0
	for _, t := range targets {
		n := g.applies[t.Name]
		if applied.Has(t.Name) {
			n = min(n+1, freeApplies)
		}
		applies[t.Name], sum = n, sum+n
	}
	progressed := sum > g.best
	g.applies, g.best, g.lastWrite = applies, max(g.best, sum), now
	return progressed
}

// notePrune takes the number of resources of a composite that has just deleted some, and reports whether that is
// progress.
func (g *progress) notePrune(resources int, now time.Time) bool {
	if resources <= shortChain {
		return false
	}
	g.lastWrite = now
	if g.fewest > 0 && resources >= g.fewest {
		return false
	}
	g.fewest = resources
	return true
}

func (g *progress) forgetOld(now time.Time) {
	if now.Sub(g.lastWrite) > progressForgottenAfter {
		*g = progress{}
	}
}
