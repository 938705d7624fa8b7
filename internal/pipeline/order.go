package pipeline

import (
	"slices"

	"github.com/tenon-dev/tenon/internal/pipeline/step"
)

// An orderer is a step that can give resources dependencies.
type orderer interface {
	OrdersDeletion() bool
}

// OrdersDeletion reports whether a resource that the Program withholds may turn
// out to depend on the others.
func (p *Program) OrdersDeletion() bool {
	return slices.ContainsFunc(p.stages, func(s stage) bool {
		o, ok := s.step.(orderer)
		return ok && o.OrdersDeletion()
	})
}

// dependencies holds what the steps so far have made each resource depend on.
type dependencies map[string][]string

// keep gives each resource its earlier dependencies, and notes its new ones. Most
// steps know nothing of them, and replace a resource whole.
func (d *dependencies) keep(state *step.State) {
	for name, r := range state.Resources {
		if earlier := (*d)[name]; len(earlier) > 0 && !slices.Equal(earlier, r.DependsOn) {
			all := slices.Concat(earlier, r.DependsOn)
			slices.Sort(all)
			r.DependsOn = slices.Compact(all)
		}
		if len(r.DependsOn) == 0 {
			continue
		}
		if *d == nil {
			*d = dependencies{}
		}
		(*d)[name] = r.DependsOn
	}
}
