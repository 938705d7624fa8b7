package rollout

import (
	"context"
	"slices"

	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/tenon-dev/tenon/apis/apiextensions/v1"
	"github.com/tenon-dev/tenon/internal/core/cluster"
	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/core/revision"
	"github.com/tenon-dev/tenon/internal/core/rollout"
	"github.com/tenon-dev/tenon/internal/core/selection"
	"github.com/tenon-dev/tenon/internal/runtime/status"
)

// prune deletes the unused revisions beyond the history limit, the oldest.
func (p *pass) prune(ctx context.Context) error {
	limit := p.comp.Spec.RevisionHistoryLimit
	if limit == nil || len(p.revisions)-1 <= int(*limit) {
		return nil
	}
	// A Composition with old revisions that was never edited has been restored from a backup.
	// The composites that use those revisions may not have been restored yet.
	if p.comp.Generation == 1 && p.Clock.Since(p.comp.CreationTimestamp.Time) < rollout.RestoreGrace {
		return nil
	}
	if err := p.loadFleet(ctx); err != nil || p.fleet.xrd == nil {
		return err // Without an XRD, composites may be about to be restored.
	}
	used := sets.New(p.revisions[0].Name)
	if current := p.comp.Status.Rollout; current != nil {
		used.Insert(current.StableRevision)
	}
	// A failed revision is the only record that its content is to be withheld.
	for _, rev := range []*v1.CompositionRevision{p.history().Newest(p.revisions), p.history().Failed()} {
		if rev != nil {
			used.Insert(rev.Name)
		}
	}
	for _, m := range p.fleet.members {
		used.Insert(m.Choice.Revision)
	}
	p.keepSelected(used, object.Choice{})
	if len(p.surplus(used)) == 0 {
		return nil
	}

	if err := p.keepClaimed(used); err != nil {
		return err
	}
	return p.deleteRevisions(ctx, p.surplus(used))
}

// deleteRevisions first records their content on the latest, or a return to it would pass for its first edit.
func (p *pass) deleteRevisions(ctx context.Context, surplus []*v1.CompositionRevision) error {
	if len(surplus) == 0 {
		return nil
	}
	latest := &p.revisions[0]
	marked := latest.DeepCopy()
	revision.MarkPruned(marked, surplus...)
	patch := client.MergeFromWithOptions(latest, client.MergeFromWithOptimisticLock{})
	if err := p.client.Patch(ctx, marked, patch); err != nil {
		return errors.Wrapf(status.IgnoreRace(err), "cannot annotate CompositionRevision %s", latest.Name)
	}
	for _, rev := range surplus {
		if err := deleteRevision(ctx, p.client, rev); err != nil {
			return err
		}
	}
	return nil
}

// deleteRevision leaves a revision alone that has changed since it was read.
func deleteRevision(ctx context.Context, c client.Client, rev *v1.CompositionRevision) error {
	err := c.Delete(ctx, rev.DeepCopy(), client.Preconditions{UID: &rev.UID, ResourceVersion: &rev.ResourceVersion})
	return errors.Wrapf(status.IgnoreRace(err), "cannot delete CompositionRevision %s", rev.Name)
}

// surplus returns the unused revisions beyond the history limit.
func (p *pass) surplus(used sets.Set[string]) []*v1.CompositionRevision {
	var unused []*v1.CompositionRevision
	for i := range p.revisions {
		if rev := &p.revisions[i]; !used.Has(rev.Name) && rev.DeletionTimestamp == nil {
			unused = append(unused, rev)
		}
	}
	return unused[min(len(unused), int(*p.comp.Spec.RevisionHistoryLimit)):]
}

// keepClaimed adds what claims ask for, since one may have no composite yet.
func (p *pass) keepClaimed(used sets.Set[string]) error {
	if !p.fleet.xrd.OffersClaim() {
		return nil
	}
	claims, err := p.reads.List(cluster.Claims(p.fleet.xrd).Whole())
	for _, claim := range claims {
		c := object.ChoiceIn(object.Map(claim.Decode().Object, "spec"))
		used.Insert(c.Revision)
		p.keepSelected(used, c)
	}
	return errors.Wrap(err, "cannot list the claims")
}

// keepSelected adds the revision that a choice's selector, or the XRD's, picks.
// While that one is withheld, it adds the one that is in force in its place too.
func (p *pass) keepSelected(used sets.Set[string], c object.Choice) {
	matching := slices.DeleteFunc(slices.Clone(p.revisions), func(rev v1.CompositionRevision) bool {
		return !selection.Follows(p.fleet.xrd, c, &rev)
	})
	if len(matching) > 0 {
		used.Insert(matching[0].Name)
	}
	if inForce := p.history().Newest(matching); inForce != nil {
		used.Insert(inForce.Name)
	}
}
