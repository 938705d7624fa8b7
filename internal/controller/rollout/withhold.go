package rollout

import (
	"context"

	v1 "github.com/tenon-dev/tenon/apis/apiextensions/v1"
	"github.com/tenon-dev/tenon/internal/core/cluster"
	"github.com/tenon-dev/tenon/internal/core/rollout"
	"github.com/tenon-dev/tenon/internal/core/selection"
)

// withhold keeps the status of a Composition without spec.rollout. It has one for
// as long as a revision is withheld because its rollout failed, so that the
// failure shows, and can be resumed.
func (p *pass) withhold(ctx context.Context) error {
	// The annotations outlast the status, so they must be in the cache before it changes.
	agreed, err := p.annotate(ctx)
	if err != nil {
		return err
	}
	if !agreed {
		return cluster.ErrStale
	}
	history := p.history()
	failed, inForce := history.Failed(), history.Newest(p.revisions)
	if failed == nil || inForce == nil {
		return p.save(ctx, nil)
	}
	status := v1.RolloutStatus{
		Phase: selection.Failure(p.comp, failed), Revision: failed.Name, Message: "A rollout of the same content failed",
	}
	if was := p.comp.Status.Rollout; was != nil && was.Revision == failed.Name {
		status = *was
	}
	status.StableRevision, status.ObservedGeneration = inForce.Name, p.comp.Generation
	if status.Phase != v1.RolloutRolledBack {
		if err := p.loadFleet(ctx); err != nil {
			return err
		}
		// A rollout that has failed only counts its composites.
		status = rollout.NewPlan(&v1.Rollout{}).Next(rollout.Input{Status: status, Fleet: p.followers(inForce)}).Status
	}
	return p.save(ctx, &status)
}
