package composite

import (
	"github.com/tenon-dev/tenon/internal/core/cluster"
	"github.com/tenon-dev/tenon/internal/core/deletion"
	"github.com/tenon-dev/tenon/internal/core/inventory"
	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/pipeline/step"
)

var policyPath = []string{"metadata", "annotations", object.AnnotationDeletionPolicy}

// claim returns the composite's claim, or nil, and wakes it when that changes.
func (p *pass) claim() (*cluster.Object, cluster.Store, error) {
	ref, claimed := p.xr.ClaimRef()
	if !claimed || !p.Def.OffersClaim() {
		return nil, nil, nil
	}
	stored, store, err := p.Cluster.Get(cluster.Claims(p.xrd()), ref.Key())
	return stored, store, ifPending(err)
}

func (p *pass) decodedClaim() (step.Object, error) {
	claim, _, err := p.claim()
	if claim == nil {
		return nil, err
	}
	return claim.Decode().Object, nil
}

// liftedForDeletion reports whether a policy was removed from its object to let a
// deleted claim go. Putting it back would race with the claim.
func (p *pass) liftedForDeletion(t *inventory.Desired) bool {
	if !deletion.Protected(t.Intent) || object.Value(t.Existing.Object, policyPath...) != nil {
		return false
	}
	claim, _, _ := p.claim()
	return claim != nil && claim.Deleting
}
