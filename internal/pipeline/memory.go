package pipeline

import (
	"fmt"
	"strings"

	"github.com/pkg/errors"

	"github.com/tenon-dev/tenon/internal/core/budget"
	"github.com/tenon-dev/tenon/internal/pipeline/step"
)

// stateMemory keeps an Account's count equal to the size of a State. A step charges for what it builds while
// it runs. After the step, only the State is counted.
type stateMemory struct {
	account *budget.Account
	reset   func()
	size    int
}

// afterStep takes a step's error, and returns the one to report.
func (m *stateMemory) afterStep(state *step.State, err error) error {
	// A step may have reworded the Account's error, or left it on one resource. The step's own error is
	// preferred if it quotes a limit, since it also says where the step stopped.
	switch short := m.account.Err(); {
	case errors.Is(short, budget.ErrBusy), short != nil && !strings.Contains(fmt.Sprint(err), short.Error()):
		return short
	case err != nil:
		return err
	}
	m.size = state.Size()
	m.reset()
	if err := m.account.Charge(m.size); err != nil {
		return err
	}
	// The next step may replace the whole State, so it starts from zero.
	m.reset()
	return m.account.Hold(m.size)
}
