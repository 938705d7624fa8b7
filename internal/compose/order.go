package compose

import "slices"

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
