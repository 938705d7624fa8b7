// Package expr evaluates CEL within limits of cost, time and memory, for Graphs,
// policies and the conditions in the inputs of built-in steps.
package expr

import (
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/interpreter"
	"github.com/pkg/errors"

	"github.com/tenon-dev/tenon/internal/core/budget"
)

// A Compiler compiles conditions over a fixed set of variables.
type Compiler struct {
	env func() (*cel.Env, error)
}

// NewCompiler takes the variables and their types. It costs nothing until used.
func NewCompiler(declarations ...cel.EnvOption) Compiler {
	return NewCompilerIn(func() (*cel.Env, error) { return cel.NewEnv(append(declarations, cel.OptionalTypes())...) })
}

// NewCompilerIn is NewCompiler for a whole environment, which newEnv builds on first use.
func NewCompilerIn(newEnv func() (*cel.Env, error)) Compiler {
	return Compiler{env: sync.OnceValues(func() (*cel.Env, error) {
		env, err := newEnv()
		if err != nil {
			return nil, err
		}
		return Guarded(env)
	})}
}

// A Condition is a compiled expression. It is safe for concurrent use.
type Condition struct {
	// Syntax is the checked syntax tree.
	Syntax  *ast.AST
	program *Program
}

// Compile checks an expression, which must yield a boolean.
func (c Compiler) Compile(text string) (*Condition, error) {
	env, err := c.env()
	if err != nil {
		return nil, errors.Wrap(err, "cannot set up CEL")
	}
	checked, issues := env.Compile(text)
	if issues.Err() != nil {
		first := issues.Errors()[0]
		return nil, errors.Errorf("is not valid CEL: line %d, column %d: %s",
			first.Location.Line(), first.Location.Column()+1, first.Message)
	}
	if t := checked.OutputType(); !t.IsAssignableType(cel.BoolType) {
		return nil, errors.Errorf("yields %s: it must yield true or false", t)
	}
	program, err := NewProgram(env, checked)
	if err != nil {
		return nil, errors.Wrap(err, "is not valid CEL")
	}
	return &Condition{Syntax: checked.NativeRep(), program: program}, nil
}

// Eval returns the condition's value. If its type is dynamic, that may not be a boolean.
func (c *Condition) Eval(ctx context.Context, variables map[string]any) (ref.Val, error) {
	ctx, cancel := context.WithTimeout(ctx, MaxDuration)
	defer cancel()
	value, _, err := c.program.Eval(ctx, variables)
	if err != nil {
		// Conversions quote the value that they refuse, which may be secret.
		message, _, _ := strings.Cut(err.Error(), `"`)
		return nil, errors.Errorf("cannot be evaluated: %s", strings.TrimSpace(message))
	}
	return value, nil
}

// Holds is Eval, with an error for a value that is not a boolean.
func (c *Condition) Holds(ctx context.Context, variables map[string]any) (bool, error) {
	value, err := c.Eval(ctx, variables)
	if err == nil && value.Type() != types.BoolType {
		err = errors.Errorf("yields %s: it must yield true or false", value.Type().TypeName())
	}
	return value == types.True, err
}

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
