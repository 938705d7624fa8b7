package graph

import (
	"reflect"

	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/common/types/traits"
	"github.com/pkg/errors"
	"k8s.io/apiserver/pkg/cel/library"

	"github.com/tenon-dev/tenon/internal/pipeline/expr"
	"github.com/tenon-dev/tenon/internal/pipeline/step"
)

// missing names an input that does not exist yet, or no longer does. It is not a failure: a resource that
// needs the input waits, and is left unchanged.
type missing string

func (m missing) Error() string { return "waiting for " + string(m) }

func isMissing(err error) bool { return errors.As(err, new(missing)) }

// excluded is the ID of a resource that is not included. It is that resource's
// value in expressions, where it has no fields, and the error of reading one.
type excluded string

func (l excluded) Error() string { return string(l) + " is not included" }

func isExcluded(err error) bool { return errors.As(err, new(excluded)) }

// Get implements traits.Indexer.
func (l excluded) Get(ref.Val) ref.Val { return types.WrapErr(l) }

// IsSet implements traits.FieldTester.
func (excluded) IsSet(ref.Val) ref.Val { return types.False }

// ConvertToNative implements ref.Val.
func (l excluded) ConvertToNative(reflect.Type) (any, error) { return nil, l }

// ConvertToType implements ref.Val.
func (l excluded) ConvertToType(ref.Type) ref.Val { return types.WrapErr(l) }

// Equal implements ref.Val.
func (excluded) Equal(other ref.Val) ref.Val { return types.Bool(other == types.NullValue) }

// Type implements ref.Val.
func (excluded) Type() ref.Type { return types.NewOpaqueType("excluded resource") }

// Value implements ref.Val.
func (l excluded) Value() any { return l }

func isLimitError(err error) bool { return errors.As(err, new(limitError)) }

// moreSevere returns the more severe of two errors, or else the first. A resource that reads an excluded one
// is excluded, whatever else is wrong with it. A failure is more useful to report than a wait.
func moreSevere(first, second error) error {
	if second != nil && (first == nil || severity(second) > severity(first)) {
		return second
	}
	return first
}

func severity(err error) int {
	switch {
	case isMissing(err):
		return 0
	case isExcluded(err):
		return 3
	case isLimitError(err):
		return 2
	}
	return 1
}

const (
	// maxRunCost is what Kubernetes allows all the validation rules of one object.
	maxRunCost = 10_000_000

	maxItems = step.MaxResources
	maxRange = 10_000
	// maxObjectBytes is about what etcd stores.
	maxObjectBytes = 1536 << 10
	maxRunBytes    = 16 << 20
	// valueBytes is counted for each value, beside its text.
	valueBytes = 8
)

// A limitError says that a resource is above a limit. The rest of that resource is not rendered.
type limitError string

func (e limitError) Error() string { return string(e) }

const (
	errSize  limitError = "the result is above the limit of 1.5 MiB for one object"
	errItems limitError = "the collection is above the limit of 1,000 items"
)

var errCost = limitError(expr.ErrCost.Error())

// prices adds to Kubernetes' those of the calls that CEL counts as one step
// whatever they build, as it does most calls on dynamic values.
type prices struct{ library.CostEstimator }

// CallCost implements interpreter.ActualCostEstimator.
func (p *prices) CallCost(function, overload string, args []ref.Val, result ref.Val) *uint64 {
	cost := p.CostEstimator.CallCost(function, overload, args, result)
	var units int
	switch result.(type) {
	case types.String, types.Bytes:
		units = expr.SizeOf(result) / expr.BytesPerCost
	case traits.Mapper:
		units = expr.SizeOf(result)
	case traits.Lister:
		// Joining two lists is free, so a few joins make one that no call can get through.
		if units = expr.SizeOf(result); units <= expr.MaxCost {
			return cost
		}
	default:
		return cost
	}
	if built := uint64(1 + max(units, 0)); cost == nil || *cost < built {
		return &built
	}
	return cost
}
