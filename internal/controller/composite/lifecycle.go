package composite

import (
	"github.com/tenon-dev/tenon/internal/core/deletion"
	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/runtime/cache"
	"github.com/tenon-dev/tenon/internal/runtime/loop"
)

var policyPath = []string{"metadata", "annotations", object.AnnotationDeletionPolicy}

// claim returns the composite's claim, or nil, and wakes it when that changes.
func (p *pass) claim() (*cache.Object, *cache.Store, error) {
	ref, claimed := p.xr.ClaimRef()
	if !claimed || !p.def.OffersClaim() {
		return nil, nil, nil
	}
	stored, store, err := p.reads.Get(loop.Claims(p.def.CompositeResourceDefinition), ref.Key())
	return stored, store, ifPending(err)
}

// liftedForDeletion reports whether a policy was removed from its object to let a
// deleted claim go. Putting it back would race with the claim.
func (p *pass) liftedForDeletion(t *target) bool {
	if !deletion.Protected(t.Intent) || object.Value(t.Existing.Object, policyPath...) != nil {
		return false
	}
	claim, _, _ := p.claim()
	return claim != nil && claim.Deleting
}
