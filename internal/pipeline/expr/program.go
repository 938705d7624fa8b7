package expr

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/interpreter"
	"github.com/pkg/errors"

	"github.com/tenon-dev/tenon/internal/core/budget"
)

const (
	// MaxCost is what Kubernetes allows one validation rule.
	MaxCost = 1_000_000
	// MemoryPerCost is about the most bytes that a unit of cost can fill.
	MemoryPerCost = 32
	// MaxDuration ends the loops whose work CEL's prices understate.
	MaxDuration = 10 * time.Second
	// smallCost is what an expression may cost before it asks the budget for memory.
	smallCost = 20_000
)

// A Program is an expression with a limit on its cost, whose memory is counted in
// the context's budget. It is safe for concurrent use.
type Program struct {
	// CEL fixes the limit when it builds a program. Few expressions ever need large.
	small cel.Program
	large func() (cel.Program, error)
}

// NewProgram prepares a checked expression. The environment must be Guarded.
func NewProgram(env *cel.Env, checked *cel.Ast, options ...cel.ProgramOption) (*Program, error) {
	build := func(cost uint64) (cel.Program, error) {
		// One turn of a loop can be slow, so each looks at the context.
		return env.Program(checked, append(slices.Clip(options), cel.CostLimit(cost), cel.InterruptCheckFrequency(1))...)
	}
	small, err := build(smallCost)
	if err != nil {
		return nil, err
	}
	return &Program{small: small, large: sync.OnceValues(func() (cel.Program, error) { return build(MaxCost) })}, nil
}

// Eval returns the expression's value and its cost, which is MaxCost if it was
// cut short. The variables are a map or an interpreter.Activation.
func (p *Program) Eval(ctx context.Context, variables any) (ref.Val, uint64, error) {
	value, details, err := p.small.ContextEval(ctx, variables)
	if cancelled := (interpreter.EvalCancelledError{}); errors.As(err, &cancelled) && ctx.Err() == nil {
		var large cel.Program
		if err = budget.From(ctx).Borrow(MaxCost * MemoryPerCost); err == nil {
			large, err = p.large()
		}
		if err != nil {
			return nil, MaxCost, err
		}
		value, details, err = large.ContextEval(ctx, variables)
	}
	if cost := details.ActualCost(); cost != nil {
		return value, min(*cost, MaxCost), err
	}
	return value, MaxCost, err
}
