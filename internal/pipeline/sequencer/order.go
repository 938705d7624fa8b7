package sequencer

import (
	"slices"

	"github.com/tenon-dev/tenon/internal/pipeline/step"
)

// OrdersDeletion reports whether the step gives resources dependencies.
func (s *sequencer) OrdersDeletion() bool {
	return slices.ContainsFunc(s.rules, func(r rule) bool { return r.deletion })
}

// Finish implements step.Finisher. The dependencies are added last, since a
// later step may replace a resource.
func (s *sequencer) Finish(state *step.State) {
	for _, r := range s.rules {
		if r.deletion {
			order(r.sequence, state)
		}
	}
}

// order makes each resource of a sequence depend on those just before it. A
// pattern that matches no desired resource does not break the chain.
func order(sequence []pattern, state *step.State) {
	var before []string
	for _, p := range sequence {
		names := matching(p, state.Resources)
		for _, name := range names {
			r := state.Resources[name]
			all := slices.DeleteFunc(slices.Concat(r.DependsOn, before), func(other string) bool { return other == name })
			slices.Sort(all)
			r.DependsOn = slices.Compact(all)
		}
		if len(names) > 0 {
			before = names
		}
		before = slices.Concat(before, matching(p, state.Withheld))
	}
}
