package gotemplate

import (
	"context"
	"math/rand/v2"

	"github.com/tenon-dev/tenon/internal/core/budget"
)

// A meter holds what one step has used of its budgets. Amounts are floats so
// that a product of a template's numbers cannot overflow.
type meter struct {
	ctx       context.Context
	account   *budget.Account
	steps     float64
	allocated float64
	nesting   int
	// random is nil unless the step is repeatable.
	random *rand.Rand
}

func (m *meter) spend(steps float64) error {
	if m.steps += steps; m.steps > maxSteps {
		return errTooManySteps
	}
	if m.ctx.Err() != nil {
		return context.Cause(m.ctx)
	}
	return nil
}

// allocate accounts for one new value.
func (m *meter) allocate(size int) error {
	if size > maxValueSize {
		return errTooLarge
	}
	if m.allocated += float64(size); m.allocated > maxAllocated {
		return errTooMuchData
	}
	return m.charge(size)
}

// keep accounts for a new value, and all that is within it.
func (m *meter) keep(value any) error {
	var s sizer
	if err := m.read(&s, value); err != nil {
		return err
	}
	if err := m.allocate(s.size); err != nil {
		return err
	}
	return m.charge(s.overhead)
}

// charge counts memory in the budget that all passes share.
func (m *meter) charge(size int) error { return asLimit(m.account.Charge(size)) }

// borrow makes room in that budget for what one call needs while it runs.
func (m *meter) borrow(size int) error { return asLimit(m.account.Borrow(size)) }

// visit pays for reading all of a value, and returns its size. Code that
// recurses without a bound, such as fmt's, is safe on a value that passes.
func (m *meter) visit(value any) (int, error) {
	var s sizer
	err := m.read(&s, value)
	return s.size, err
}

func (m *meter) read(s *sizer, value any) error {
	if err := s.add(value, 0); err != nil {
		return err
	}
	return m.spend(float64(s.size) / bytesPerStep)
}
