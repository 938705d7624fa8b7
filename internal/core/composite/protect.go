package composite

import (
	"context"

	"github.com/pkg/errors"

	"github.com/tenon-dev/tenon/internal/core/cluster"
	"github.com/tenon-dev/tenon/internal/core/deletion"
	"github.com/tenon-dev/tenon/internal/core/inventory"
	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/core/platform"
	"github.com/tenon-dev/tenon/internal/core/removal"
	"github.com/tenon-dev/tenon/internal/pipeline/step"
)

// findProtection returns what protects the composite as a whole.
func (p *pass) findProtection(ctx context.Context) (deletion.Protection, error) {
	protection := deletion.OwnProtection(p.xr.Object)
	protection.Parent = protection.Parent || deletion.ClaimsProtection(p.xr.Object).Any()
	var err error
	protection.Policy, err = p.Platform.Protector(ctx, p.Cluster,
		platform.Scope{Kind: p.Def.CompositeGVK().GroupKind(), Namespace: p.xr.GetNamespace()})
	return protection, err
}

// protectedCondition returns the condition DeletionProtected, or the zero Condition. Without a render, what was
// known of the resources stands.
func (p *pass) protectedCondition() object.Condition {
	was := object.ConditionOf(p.xr.Object, object.TypeProtected)
	if p.protection == nil {
		return was
	}
	beneath := was.Reason == deletion.ByResource
	if p.out.State != nil {
		beneath = p.inv.HasProtected
	}
	return p.protection.Condition(object.RefTo(p.xr.Object), object.Ref{}, beneath)
}

// ensureMarks gives each resource its owner, its marks and its protection, where no apply has. That is so for one
// that was restored, that the render leaves out, or whose update is refused.
func (p *pass) ensureMarks(ctx context.Context, state *step.State, targets []*inventory.Desired) error {
	for _, c := range p.inv.ByID {
		if c.Stored.Controller == "" && !c.Stored.Deleting {
			stored, err := p.own(ctx, c.Store, c.Stored, c.Object)
			if err != nil {
				return err
			}
			c.Update(stored)
		}
	}
	for id, patch := range p.inv.MissingMarks(state, targets) {
		c := p.inv.ByID[id]
		stored, err := c.Store.Merge(ctx, c.Stored, patch)
		if err := ifTransient(cluster.StaleIfGone(err)); err != nil {
			return errors.Wrapf(err, "cannot protect %s", c.Ref)
		}
		if err == nil {
			c.Update(stored)
			p.out.Wrote = true
		}
	}
	return nil
}

// warnOfTwins warns of each resource that stands for the same external resource as another composite's.
func (p *pass) warnOfTwins(state *step.State, targets []*inventory.Desired) {
	for _, t := range targets {
		if t.Existing == nil || t.Composes || t.Existing.Stored.External == "" {
			continue
		}
		// The plan has read this kind.
		twin, _ := removal.Twin(p.Cluster, cluster.Composed(t.Ref.GVK()), t.Existing.Stored, func(o *cluster.Object) bool {
			return o.Controller != p.xr.GetUID() &&
				(deletion.DeletesExternal(t.Existing.Object) || deletion.DeletesExternal(o.Decode().Object))
		})
		if twin.Name != "" {
			state.Warn("resource %q (%s) has the same external name, provider config and parameters as %s, so the two "+
				"share their data: give each an external name of its own", t.Name, t.Ref, twin)
		}
	}
}

// releaseIfAbandoned marks a composite whose claim has gone without deleting it, as when its finalizer is removed.
// The composite keeps its claimRef, so a claim of that name finds it again. One that was never served is deleted.
func (p *pass) releaseIfAbandoned(ctx context.Context) (deleted bool, err error) {
	ref, claimed := p.xr.ClaimRef()
	stored := p.draft.Stored
	restoring := stored.FirstUID != "" && p.Clock.Since(p.xr.GetCreationTimestamp().Time) < inventory.RestoreTime
	if !claimed || stored.Released || restoring || p.Preview.Offline || !p.Def.OffersClaim() ||
		!cluster.ValidKey(ref.Key()) || stored.Owned(object.ManagerClaim, "") == nil {
		return false, nil
	}
	claims, err := p.Cluster.Store(cluster.Claims(p.xrd()))
	if err != nil || claims.Get(ref.Key()) != nil {
		return false, nil //nolint:nilerr // The watch wakes the composite once it works.
	}
	if claim, err := claims.Fetch(ctx, ref.Key()); claim != nil || err != nil {
		return false, ifTransient(err)
	}
	// It has nothing to keep, and must not provision for a claim that is gone.
	if p.xr.GetGeneration() == 1 && len(p.xr.ResourceRefs()) == 0 && len(object.ConditionsOf(p.xr.Object)) == 0 {
		_, err := removal.Delete(ctx, p.Composites, stored, false)
		if err == nil || cluster.IsTransient(err) {
			return err == nil, err
		}
	}
	p.draft.Set("true", "metadata", "labels", object.LabelReleased)
	p.draft.Set(ref.Key().String(), "metadata", "annotations", object.AnnotationReleasedFrom)
	if err := p.save(ctx); err != nil {
		return false, ifTransient(err)
	}
	p.out.Announce(p.xr.Unstructured, eventRelease, "Kept after claim %s went without deleting it", ref.Key())
	return false, nil
}
