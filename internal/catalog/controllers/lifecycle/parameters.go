package lifecycle

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"github.com/tenon-dev/tenon/apis/catalog/v1alpha1"
	"github.com/tenon-dev/tenon/internal/catalog/controllers/params"
)

// LoadKey gets the namespace's key if the object has or had secret parameters, and
// keys the digests that were stored without it. Nil properties are skipped. A failure
// is left for Parameters to report, so that it holds up nothing else.
func (p *Pass) LoadKey(ctx context.Context, order v1alpha1.Order, stored []*v1alpha1.Properties) {
	if len(order.ParametersFrom) == 0 && !slices.ContainsFunc(stored, params.IsUnkeyed) {
		return
	}
	p.digestKey, p.keyErr = params.ReadKey(p.Reads, p.Key.Namespace)
	// A deleted object asks for nothing more, and its namespace may take no new Secret.
	if p.digestKey == nil && p.keyErr == nil && !p.stored.Deleting {
		p.digestKey, p.keyErr = params.CreateKey(ctx, p.Reads, p.Key.Namespace)
	}
	for _, properties := range stored {
		p.digestKey.Apply(properties)
	}
}

// Parameters gathers those of the pass's object. LoadKey must have been called.
func (p *Pass) Parameters(order v1alpha1.Order) (params.Parameters, error) {
	if p.keyErr != nil {
		return params.Parameters{}, p.keyErr
	}
	return params.Gather(p.Reads, p.Key, order, p.digestKey)
}

// sentBy gathers the parameters of any object in the pass's namespace, only to keep
// them out of messages.
func (p *Pass) sentBy(name string, order v1alpha1.Order) (params.Parameters, error) {
	var key params.Key
	if len(order.ParametersFrom) > 0 {
		var err error
		if key, err = params.ReadKey(p.Reads, p.Key.Namespace); err != nil {
			return params.Parameters{}, err
		}
	}
	return params.Gather(p.Reads, types.NamespacedName{Namespace: p.Key.Namespace, Name: name}, order, key)
}

// Asked returns the properties in an operation and in a failure, either of which may be nil.
func Asked(op *v1alpha1.Operation, failure *v1alpha1.Failure) []*v1alpha1.Properties {
	var all []*v1alpha1.Properties
	if op != nil {
		all = append(all, &op.Properties)
	}
	if failure != nil {
		all = append(all, failure.Final)
	}
	return all
}
