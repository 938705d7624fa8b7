package claim

import (
	"context"
	"fmt"
	"time"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"

	"github.com/tenon-dev/tenon/internal/core/object"
)

// restoreGrace is how long a restored claim waits for its composite to be
// restored too. A new composite would know nothing of the old one's resources,
// and would make them all again.
const restoreGrace = 2 * time.Minute

// awaitRestore returns how long the claim should go on waiting, if at all.
func (p *pass) awaitRestore(ctx context.Context) (time.Duration, error) {
	// The engine's first write changes the spec, so a claim that has the
	// finalizer at its first generation was created with it.
	ref, named := object.RefAt(p.claim.Object, "spec", object.FieldResourceRef)
	if !named || p.claim.GetGeneration() != 1 || !meta.FinalizerExists(p.claim, object.FinalizerClaim) || p.composite(ref.Key()) != nil {
		return 0, nil
	}
	wait := p.claim.GetCreationTimestamp().Add(restoreGrace).Sub(p.Clock.Now())
	if wait <= 0 {
		return 0, nil
	}
	message := fmt.Sprintf("Waiting up to %s for %s to be restored. To have a new composite now, remove spec.resourceRef", restoreGrace, ref)
	return wait, p.setConditions(ctx, object.Synced(""), object.Unready(object.ReasonWaiting, message))
}
