package composite

import (
	"context"
	"maps"

	"github.com/tenon-dev/tenon/internal/compose/step"
	"github.com/tenon-dev/tenon/internal/controller/connection"
	"github.com/tenon-dev/tenon/internal/controller/ledger"
	"github.com/tenon-dev/tenon/internal/resource"
)

// publish writes the composite's connection Secret, if it has one.
func (p *pass) publish(ctx context.Context, state *step.State, targets []*target) (published, wrote bool, err error) {
	key, wanted := resource.SecretRef(p.xr.Object)
	if !wanted || p.xr.Modern {
		return false, false, nil
	}
	details := connection.Details{}
	if ledger.AnyFailed(targets) || p.reader.absent {
		// A resource that failed, or has lost its own Secret, gives no details.
		// Applications are using them, so none is dropped until all are there.
		current, err := connection.Published(p.reads, key)
		if err != nil {
			return false, false, err
		}
		if current != nil && current.Controller == p.xr.GetUID() {
			details = connection.DetailsOf(current.Decode().Object)
		}
	}
	maps.Copy(details, state.Composite.ConnectionDetails)

	wrote, err = connection.Publish(ctx, p.reads, p.xr.Unstructured, key, connection.Allowed(details, p.def.Spec.ConnectionSecretKeys))
	p.wrote = p.wrote || wrote
	if err == nil {
		err = connection.Retire(ctx, p.reads, p.xr.Unstructured, key)
	}
	return err == nil, wrote, err
}
