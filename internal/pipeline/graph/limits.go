package graph

import (
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/common/types/traits"
	"k8s.io/apiserver/pkg/cel/library"

	"github.com/tenon-dev/tenon/internal/pipeline/expr"
	"github.com/tenon-dev/tenon/internal/pipeline/step"
)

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
