package graph

import (
	"slices"
	"strings"
	"time"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/decls"
	"github.com/google/cel-go/common/functions"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/common/types/traits"
	"github.com/pkg/errors"
	"k8s.io/apiserver/pkg/cel/library"

	"github.com/tenon-dev/tenon/internal/compose/step"
)

const (
	// maxCost and maxRunCost are what Kubernetes allows one validation rule, and
	// all those of one object.
	maxCost    = 1_000_000
	maxRunCost = 10_000_000
	// bytesPerCost is CEL's price of text.
	bytesPerCost = 10
	// maxDuration ends the loops whose work CEL's prices understate.
	maxDuration    = 10 * time.Second
	interruptEvery = 100

	maxItems = step.MaxResources
	maxRange = 10_000
	// maxObjectBytes is about what etcd stores.
	maxObjectBytes = 1536 << 10
	maxRunBytes    = 16 << 20
	// valueBytes is counted for each value, beside its text.
	valueBytes = 8
)

// An excess is a limit that a resource has passed. The rest of it is not tried.
type excess string

func (e excess) Error() string { return string(e) }

const (
	errCost  excess = "it is above the cost limit of 1,000,000 for one expression: loop over less"
	errSize  excess = "the result is above the limit of 1.5 MiB for one object"
	errItems excess = "the collection is above the limit of 1,000 items"
)

// prices adds to Kubernetes' those of the calls that CEL counts as one step
// whatever they build, as it does most calls on dynamic values.
type prices struct{ library.CostEstimator }

// CallCost implements interpreter.ActualCostEstimator.
func (p *prices) CallCost(function, overload string, args []ref.Val, result ref.Val) *uint64 {
	if cost := p.CostEstimator.CallCost(function, overload, args, result); cost != nil {
		return cost
	}
	var units int
	switch result.(type) {
	case types.String, types.Bytes:
		units = sizeOf(result) / bytesPerCost
	case traits.Mapper:
		units = sizeOf(result)
	default:
		return nil
	}
	return new(uint64(1 + max(units, 0)))
}

// withGuards refuses beforehand the calls that can do far more work than their
// arguments are long. CEL charges for a call only once it has returned, and a
// claim's author chooses the arguments.
func withGuards(env *cel.Env) (*cel.Env, error) {
	pairs := func(args []ref.Val) int { return sizeOf(args[0]) * sizeOf(args[min(1, len(args)-1)]) }
	contents := func(args []ref.Val) int { return weigh(args[len(args)-1], 0) }
	var options []cel.EnvOption
	for name, work := range map[string]func(args []ref.Val) int{
		"replace": replaced, "join": joined,
		"format": contents, "json.encode": contents, "flatten": func(args []ref.Val) int { return weigh(args[0], 0) },
		"distinct": pairs, "indexOf": pairs, "lastIndexOf": pairs,
		"sets.contains": pairs, "sets.equivalent": pairs, "sets.intersects": pairs,
	} {
		option, err := guard(env.Functions()[name], work)
		if err != nil {
			return nil, errors.Wrapf(err, "cannot guard %s", name)
		}
		options = append(options, option)
	}
	return env.Extend(options...)
}

func guard(fn *decls.FunctionDecl, work func(args []ref.Val) int) (cel.EnvOption, error) {
	bindings, err := fn.Bindings()
	if err != nil {
		return nil, err
	}
	var overloads []cel.FunctionOpt
	for _, o := range fn.OverloadDecls() {
		i := slices.IndexFunc(bindings, func(b *functions.Overload) bool { return b.Operator == o.ID() })
		if i < 0 {
			return nil, errors.Errorf("%s has no implementation", o.ID())
		}
		declare := cel.Overload
		if o.IsMemberFunction() {
			declare = cel.MemberOverload
		}
		overloads = append(overloads, declare(o.ID(), o.ArgTypes(), o.ResultType(), cel.FunctionBinding(func(args ...ref.Val) ref.Val {
			switch original := bindings[i]; {
			case work(args) > maxCost*bytesPerCost:
				return types.WrapErr(errCost)
			case original.Unary != nil:
				return original.Unary(args[0])
			case original.Binary != nil:
				return original.Binary(args[0], args[1])
			default:
				return original.Function(args...)
			}
		})))
	}
	return cel.Function(fn.Name(), overloads...), nil
}

func replaced(args []ref.Val) int {
	s, _ := args[0].(types.String)
	old, _ := args[1].(types.String)
	return strings.Count(string(s), string(old)) * sizeOf(args[2])
}

func joined(args []ref.Val) int {
	if len(args) == 1 {
		return weigh(args[0], 0)
	}
	return weigh(args[0], sizeOf(args[0])*sizeOf(args[1]))
}

// weigh adds the bytes of a value to total, but stops once that is too much.
func weigh(value ref.Val, total int) int {
	total += valueBytes
	container, ok := value.(traits.Iterable)
	if !ok {
		return total + sizeOf(value)
	}
	for items := container.Iterator(); total <= maxCost*bytesPerCost && items.HasNext() == types.True; {
		item := items.Next()
		if total = weigh(item, total); value.Type() == types.MapType {
			m, _ := value.(traits.Mapper)
			total = weigh(m.Get(item), total)
		}
	}
	return total
}

func sizeOf(value ref.Val) int {
	switch v := value.(type) {
	case types.String:
		return len(v)
	case traits.Sizer:
		size, _ := v.Size().(types.Int)
		return int(size)
	}
	return 1
}
