// Package expr evaluates CEL within limits of cost, time and memory, for Graphs,
// policies and the conditions in the inputs of built-in steps.
package expr

import (
	"context"
	"strings"
	"sync"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/pkg/errors"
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
