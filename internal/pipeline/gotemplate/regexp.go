package gotemplate

import (
	"strings"

	"github.com/tenon-dev/tenon/internal/core/pattern"
)

const (
	// movesPerStep is how often a step lets an instruction of a pattern meet a
	// character.
	movesPerStep = 32
	// cheapSteps is a worst case that is charged without finding the true cost.
	cheapSteps = 200
)

// instructions pays for compiling a pattern, and returns its size. A pattern
// that does not compile is left for the function to report.
func (m *meter) instructions(text string) (float64, error) {
	size, err := pattern.Instructions(text)
	if err != nil {
		return 0, asLimit(err)
	}
	return float64(size), m.spend(50 + 5*float64(size))
}

func priceFirstMatch(m *meter, a arguments) error {
	size, err := m.instructions(a.text(0))
	if err != nil {
		return err
	}
	return m.spend(size * a.length(1) / movesPerStep)
}

// priceAllMatches also covers a replacement, if the third argument is one.
func priceAllMatches(m *meter, a arguments) error {
	size, err := m.instructions(a.text(0))
	if err != nil {
		return err
	}
	// Each search may read to the end of the text, though few do.
	matches := a.length(1) + 1
	if worst := matches * a.length(1) * size / movesPerStep; worst <= cheapSteps {
		err = m.spend(worst)
	} else {
		var n int
		n, err = pattern.CountMatches(a.text(0), a.text(1), func() error { return m.spend(size / movesPerStep) })
		matches = float64(n)
	}
	if err != nil {
		return err
	}
	references := float64(strings.Count(a.text(2), "$"))
	return fits(matches*(itemSize+a.length(2)) + references*a.length(1))
}
