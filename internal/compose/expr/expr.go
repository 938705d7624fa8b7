// Package expr evaluates the CEL conditions in the inputs of built-in steps.
package expr

import (
	"context"
	"strings"
	"sync"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/types"
	"github.com/pkg/errors"
)

const (
	// maxCost is what Kubernetes allows one validation rule.
	maxCost = 1_000_000
	// interruptEvery is how many iterations pass between looks at the context.
	interruptEvery = 100
)

// A Compiler compiles conditions over a fixed set of variables.
type Compiler struct {
	env func() (*cel.Env, error)
}

// NewCompiler takes the variables and their types. It costs nothing until used.
func NewCompiler(declarations ...cel.EnvOption) Compiler {
	return Compiler{env: sync.OnceValues(func() (*cel.Env, error) {
		return cel.NewEnv(append(declarations, cel.OptionalTypes())...)
	})}
}

// A Condition is a compiled expression. It is safe for concurrent use.
type Condition struct {
	program cel.Program
}

// Compile checks an expression, which must yield a boolean.
func (c Compiler) Compile(text string) (*Condition, error) {
	env, err := c.env()
	if err != nil {
		return nil, errors.Wrap(err, "cannot set up CEL")
	}
	ast, issues := env.Compile(text)
	if issues.Err() != nil {
		first := issues.Errors()[0]
		return nil, errors.Errorf("is not valid CEL: line %d, column %d: %s", first.Location.Line(), first.Location.Column()+1, first.Message)
	}
	if t := ast.OutputType(); !t.IsAssignableType(cel.BoolType) {
		return nil, errors.Errorf("yields %s: it must yield true or false", t)
	}
	program, err := env.Program(ast, cel.CostLimit(maxCost), cel.InterruptCheckFrequency(interruptEvery))
	if err != nil {
		return nil, errors.Wrap(err, "is not valid CEL")
	}
	return &Condition{program: program}, nil
}

// Holds evaluates the condition.
func (c *Condition) Holds(ctx context.Context, variables map[string]any) (bool, error) {
	value, _, err := c.program.ContextEval(ctx, variables)
	if err != nil {
		// Conversions quote the value that they refuse, which may be secret.
		message, _, _ := strings.Cut(err.Error(), `"`)
		return false, errors.Errorf("cannot be evaluated: %s", strings.TrimSpace(message))
	}
	holds, ok := value.(types.Bool)
	if !ok {
		return false, errors.Errorf("yields %s: it must yield true or false", value.Type().TypeName())
	}
	return bool(holds), nil
}
