package expr

import (
	"maps"
	"strings"
	"sync"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/functions"
	"github.com/google/cel-go/common/operators"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/interpreter"
	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/util/version"
	"k8s.io/apiserver/pkg/cel/environment"

	"github.com/tenon-dev/tenon/internal/core/quantity"
)

// ErrCost refuses an expression, or one call that alone would cost too much.
var ErrCost = errors.New("it is above the cost limit of 1,000,000 for one expression: loop over less")

// A guard may refuse a call before it starts. That is needed because CEL charges for a call only after it has
// returned, nothing can cancel it, and a claim's author chooses the arguments.
type guard func(args []ref.Val) error

var quantityGuards = map[string]guard{"quantity": checkQuantity, "isQuantity": checkQuantity}

// checkQuantity also fails isQuantity: to answer false would let the text past a
// rule such as !isQuantity(x) || quantity(x).isLessThan(y).
func checkQuantity(args []ref.Val) error {
	text, _ := args[0].(types.String)
	return quantity.Check(string(text))
}

// allGuards adds to the quantityGuards those for calls that can do far more work than their arguments are long.
func allGuards() map[string]guard {
	guards := maps.Clone(quantityGuards)
	for names, work := range map[string]func(args []ref.Val) int{
		"replace": replaced, "join": joined, "split": pieces,
		"format json.encode":                                     lastArgument,
		"flatten isSorted sum min max includes":                  firstArgument,
		"indexOf lastIndexOf":                                    searched,
		operators.In:                                             membership,
		operators.Equals + " " + operators.NotEquals:             compared,
		"distinct sets.contains sets.equivalent sets.intersects": pairs,
	} {
		for name := range strings.FieldsSeq(names) {
			guards[name] = func(args []ref.Val) error {
				if work(args) > maxWork {
					return ErrCost
				}
				return nil
			}
		}
	}
	return guards
}

// Guarded returns the environment with a bound on each call that needs one.
func Guarded(env *cel.Env) (*cel.Env, error) {
	option, err := guardOption(env, allGuards())
	if err != nil {
		return nil, err
	}
	return env.Extend(cel.Lib(programOptions{option, cel.CustomDecoratorV2(boundSearch)}))
}

// GuardKubernetes makes Kubernetes' own CEL in this process refuse huge quantities:
// the rules of schemas and, in the embedded API server, admission policies. That
// code takes no options, but shares one cached environment, which this replaces. Call
// it before starting goroutines that use such code.
var GuardKubernetes = sync.OnceValue(func() error {
	shared := environment.MustBaseEnvSet(environment.DefaultCompatibilityVersion())
	option, err := guardOption(shared.StoredExpressionsEnv(), quantityGuards)
	if err != nil {
		return err
	}
	guarded, err := shared.Extend(environment.VersionedOptions{
		IntroducedVersion: version.MajorMinor(1, 0), ProgramOptions: []cel.ProgramOption{option},
	})
	if err != nil {
		return errors.Wrap(err, "cannot set up CEL")
	}
	*shared = *guarded
	return nil
})

type programOptions []cel.ProgramOption

// CompileOptions implements cel.Library.
func (programOptions) CompileOptions() []cel.EnvOption { return nil }

// ProgramOptions implements cel.Library.
func (o programOptions) ProgramOptions() []cel.ProgramOption { return o }

// guardOption returns the option that puts the guards before their functions.
func guardOption(env *cel.Env, guards map[string]guard) (cel.ProgramOption, error) {
	originals, err := implementations(env, guards)
	if err != nil {
		return nil, err
	}
	return cel.CustomDecoratorV2(func(node interpreter.InterpretableV2) (interpreter.InterpretableV2, error) {
		call, ok := node.(interpreter.InterpretableCall)
		if !ok || guards[call.Function()] == nil {
			return node, nil
		}
		// A call on dynamic values has no overload until it runs.
		check, original := guards[call.Function()], originals[call.OverloadID()]
		if original == nil {
			original = originals[call.Function()]
		}
		if original == nil {
			return nil, errors.Errorf("%s has no implementation", call.Function())
		}
		return interpreter.NewCall(call.ID(), call.Function(), call.OverloadID(), call.Args(), func(args ...ref.Val) ref.Val {
			if err := check(args); err != nil {
				return types.WrapErr(err)
			}
			return original(args...)
		}), nil
	}), nil
}

// implementations returns those of the guarded functions, by overload and by name.
func implementations(env *cel.Env, guards map[string]guard) (map[string]functions.FunctionOp, error) {
	// CEL's interpreter compares by itself.
	out := map[string]functions.FunctionOp{
		operators.Equals:    func(args ...ref.Val) ref.Val { return types.Equal(args[0], args[1]) },
		operators.NotEquals: func(args ...ref.Val) ref.Val { return types.Bool(types.Equal(args[0], args[1]) != types.True) },
	}
	for name, fn := range env.Functions() {
		if guards[name] == nil || out[name] != nil {
			continue
		}
		bindings, err := fn.Bindings()
		if err != nil {
			return nil, errors.Wrapf(err, "cannot guard %s", name)
		}
		for _, b := range bindings {
			out[b.Operator] = func(args ...ref.Val) ref.Val {
				switch {
				case len(args) == 1 && b.Unary != nil:
					return b.Unary(args[0])
				case len(args) == 2 && b.Binary != nil:
					return b.Binary(args[0], args[1])
				}
				return b.Function(args...)
			}
		}
	}
	return out, nil
}
