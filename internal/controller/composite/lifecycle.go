package composite

import (
	"github.com/tenon-dev/tenon/internal/engine"
	"github.com/tenon-dev/tenon/internal/lifecycle"
	"github.com/tenon-dev/tenon/internal/live"
	"github.com/tenon-dev/tenon/internal/resource"
)

var policyPath = []string{"metadata", "annotations", resource.AnnotationDeletionPolicy}

// claim returns the composite's claim, or nil, and wakes it when that changes.
func (p *pass) claim() (*live.Object, *live.Store, error) {
	ref, claimed := p.xr.ClaimRef()
	if !claimed || !p.def.OffersClaim() {
		return nil, nil, nil
	}
	stored, store, err := p.reads.Get(engine.Claims(p.def.CompositeResourceDefinition), ref.Key())
	return stored, store, ifPending(err)
}

// liftedForDeletion reports whether a policy was removed from its object to let a
// deleted claim go. Putting it back would race with the claim.
func (p *pass) liftedForDeletion(t *target) bool {
	if !lifecycle.Protected(t.Intent) || resource.Value(t.Existing.Object, policyPath...) != nil {
		return false
	}
	claim, _, _ := p.claim()
	return claim != nil && claim.Deleting
}
