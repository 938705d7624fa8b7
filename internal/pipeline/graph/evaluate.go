package graph

import (
	"context"
	"slices"
	"strings"

	"github.com/google/cel-go/common/operators"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/common/types/traits"
	"github.com/google/cel-go/interpreter"
	"github.com/pkg/errors"

	"github.com/tenon-dev/tenon/internal/core/budget"
	"github.com/tenon-dev/tenon/internal/core/pattern"
	"github.com/tenon-dev/tenon/internal/core/quantity"
	"github.com/tenon-dev/tenon/internal/pipeline/expr"
)

// A scope holds the values of variables.
type scope struct {
	values map[string]ref.Val
	outer  *scope
}

func (s *scope) with(name string, value ref.Val) *scope {
	return &scope{values: map[string]ref.Val{name: value}, outer: s}
}

func (s *scope) get(name string) ref.Val {
	for ; s != nil; s = s.outer {
		if value, ok := s.values[name]; ok {
			return value
		}
	}
	return nil
}

// ResolveName implements interpreter.Activation.
func (s *scope) ResolveName(name string) (any, bool) {
	value := s.get(name)
	return value, value != nil
}

// Parent implements interpreter.Activation.
func (*scope) Parent() interpreter.Activation { return nil }

// follow returns the value at a path. If a field is missing, it returns nil and
// that field's name.
func (s *scope) follow(path []string) (value ref.Val, lacks string) {
	value = s.get(path[0])
	for _, name := range path[1:] {
		switch v := value.(type) {
		case *types.Err, excluded:
			return v, ""
		case traits.Mapper:
			var found bool
			if value, found = v.Find(types.String(name)); !found {
				return nil, name
			}
		default:
			return nil, name
		}
	}
	return value, ""
}

// An evaluator runs the expressions of one render, within its limits.
type evaluator struct {
	account *budget.Account
	cost    uint64
	// bytes counts the output, of which the present object began at objectStart.
	bytes, objectStart int
	// loopVariables are those of the present collection, and repeated is the memory
	// charged for the expressions that read none of them.
	loopVariables []string
	repeated      int64
	// fatal ends the whole render.
	fatal error
}

// evaluate's errors hold no value, since any may be secret.
func (ev *evaluator) evaluate(ctx context.Context, e *expression, s *scope) (ref.Val, error) {
	if ev.fatal != nil {
		return nil, ev.fatal
	}
	if e.program == nil {
		ev.spend(uint64(len(e.paths[0])))
		value, _ := s.follow(e.paths[0])
		if value == nil {
			return nil, missing(strings.Join(e.paths[0], "."))
		}
		if err, failed := value.(error); failed {
			return nil, err
		}
		return value, nil
	}

	value, cost, err := e.program.Eval(ctx, s)
	ev.spend(cost)
	ev.charge(0) // The expression may have found the budget taken.
	if ctx.Err() != nil {
		ev.fatal = context.Cause(ctx)
	}
	if err == nil {
		err, _ = value.(error)
	}
	if err != nil {
		return nil, e.explain(err, s)
	}
	return value, nil
}

func (ev *evaluator) spend(cost uint64) {
	if ev.cost += cost; ev.cost > maxRunCost {
		ev.fatal = errors.New("the Graph is above the cost limit of 10,000,000 for one composite: loop over less")
	}
}

// charge counts memory that the render keeps.
func (ev *evaluator) charge(bytes int) {
	if err := ev.account.Charge(bytes); err != nil {
		ev.fatal = err
	}
}

// holds evaluates a condition.
func (ev *evaluator) holds(ctx context.Context, e *expression, s *scope) (bool, error) {
	value, err := ev.evaluate(ctx, e, s)
	if err != nil {
		return false, err
	}
	if value == types.NullValue {
		return false, missing("a value for " + e.label)
	}
	verdict, ok := value.(types.Bool)
	if !ok {
		return false, errors.Errorf("%s: is of type %s, but must be a boolean", e.label, value.Type().TypeName())
	}
	return bool(verdict), nil
}

// explain replaces one of CEL's errors, many of which quote their operands.
func (e *expression) explain(err error, s *scope) error {
	var absent excluded
	message := err.Error()
	switch key, lacksKey := strings.CutPrefix(message, "no such key: "); {
	case errors.As(err, &absent) && e.testsPresence:
		// The author meant to do without it, so nothing may be deleted for this.
		return missing(string(absent) + ", which is not included: has() guards only its last field, so read it with .?")
	case isExcluded(err) || isMissing(err):
		return err
	case errors.Is(err, expr.ErrCost) || errors.As(err, new(interpreter.EvalCancelledError)):
		return errors.WithMessage(errCost, e.label)
	case errors.Is(err, quantity.ErrOutOfRange) || errors.As(err, new(pattern.TooLargeError)):
		return errors.WithMessage(limitError(message), e.label)
	case lacksKey:
		return e.missingKey(key, s)
	case strings.HasPrefix(message, "index out of bounds"):
		return missing("an item that " + e.label + " looks up")
	case strings.HasPrefix(message, "optional.none() dereference"):
		return missing("a value for " + e.label)
	case strings.HasPrefix(message, "no such overload"):
		return errors.Errorf("%s: %s is given a value of the wrong type", e.label, e.failedCall(err))
	case slices.Contains([]string{"division by zero", "modulus by zero", "integer overflow"}, message):
		return errors.Errorf("%s: %s", e.label, message)
	}
	return errors.Errorf("%s: %s refuses the value that it is given", e.label, e.failedCall(err))
}

// missingKey returns the error for a missing key. It names the key only if the expression spells it out, since
// a computed one may be secret.
func (e *expression) missingKey(key string, s *scope) error {
	for _, path := range e.paths {
		if _, lacks := s.follow(path); lacks == key && key != "" {
			return missing(strings.Join(path, "."))
		}
	}
	if slices.Contains(e.fields, key) {
		return missing("the field " + key + " in " + e.label)
	}
	return missing("a key that " + e.label + " looks up")
}

// failedCall names the call that failed.
func (e *expression) failedCall(err error) string {
	var failure *types.Err
	if !errors.As(err, &failure) {
		return "an operation"
	}
	name := e.calls[failure.NodeID()]
	if symbol, ok := operators.FindReverse(name); ok && symbol != "" {
		return "the operator " + symbol
	}
	if name == "" || name[0] == '_' || name[0] == '@' {
		return "an operation"
	}
	return name + "()"
}
