package composite

import (
	"context"
	"maps"

	"k8s.io/apimachinery/pkg/types"

	"github.com/tenon-dev/tenon/internal/core/connection"
	"github.com/tenon-dev/tenon/internal/core/ledger"
	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/pipeline/step"
	"github.com/tenon-dev/tenon/internal/runtime/secretcache"
)

// publish writes the composite's connection Secret, if it has one.
func (p *pass) publish(ctx context.Context, state *step.State, targets []*target) (published, wrote bool, err error) {
	key, wanted, err := p.secretKey(state, targets)
	if err != nil {
		return false, false, err
	}
	if !wanted {
		if p.xr.MayHavePublished() {
			err = secretcache.Retire(ctx, p.reads, p.xr.Unstructured, types.NamespacedName{})
		}
		return false, false, err
	}
	details := connection.Details{}
	if ledger.AnyFailed(targets) || p.reader.absent {
		// A resource that failed, or has lost its own Secret, gives no details.
		// Applications are using them, so none is dropped until all are there.
		current, err := secretcache.Published(p.reads, key)
		if err != nil {
			return false, false, err
		}
		if current != nil && current.Controller == p.xr.GetUID() {
			details = connection.DetailsOf(current.Decode().Object)
		}
	}
	maps.Copy(details, state.Composite.ConnectionDetails)

	wrote, err = secretcache.Publish(ctx, p.reads, p.xr.Unstructured, key, connection.Allowed(details, p.def.Spec.ConnectionSecretKeys))
	p.wrote = p.wrote || wrote
	if err == nil {
		err = secretcache.Retire(ctx, p.reads, p.xr.Unstructured, key)
	}
	return err == nil, wrote, err
}

// secretKey returns the Secret to write. A composite that names none has one only
// while it has details, and its claim asks for them in a Secret that no resource delivers.
func (p *pass) secretKey(state *step.State, targets []*target) (key types.NamespacedName, wanted bool, err error) {
	key, possible := p.xr.SecretKey()
	if _, named := object.SecretRef(p.xr.Object); named || !possible {
		return key, possible, nil
	}
	if len(connection.Allowed(state.Composite.ConnectionDetails, p.def.Spec.ConnectionSecretKeys)) == 0 && !p.xr.MayHavePublished() {
		return key, false, nil
	}
	claim, _, err := p.claim()
	if claim == nil || claim.Deleting {
		return key, false, err
	}
	to, asked := object.SecretRef(claim.Decode().Object)
	return key, asked && !ledger.Delivers(targets, to), nil
}
