package composite

import (
	"context"
	"maps"
	"slices"

	"github.com/pkg/errors"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	v1 "github.com/tenon-dev/tenon/apis/apiextensions/v1"
	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/core/shard"
	"github.com/tenon-dev/tenon/internal/runtime/cache"
	"github.com/tenon-dev/tenon/internal/runtime/loop"
	"github.com/tenon-dev/tenon/internal/runtime/secretcache"
)

// Warm implements loop.Warmer.
func (r *reconciler) Warm(stored *cache.Object, reads *loop.Reads) {
	xr := object.Composite{Unstructured: stored.Decode(), Modern: r.loop.Definition().EffectiveScope() != v1.ScopeLegacyCluster}
	for _, ref := range xr.ResourceRefs() {
		if ref.Name != "" {
			_, _ = reads.Store(loop.Composed(ref.GVK())) // Only the watch matters.
		}
	}
	if xr.MayHavePublished() {
		secretcache.Warm(reads)
	}
}

// settle reports whether the composite is in its bucket, and otherwise moves it
// there. Whichever shard has that bucket goes on from there.
func (p *pass) settle(ctx context.Context) (settled bool, err error) {
	if !p.reads.Partial() {
		return true, nil
	}
	home, err := p.home(ctx)
	if err != nil {
		return false, err
	}
	if shard.Of(p.xr.Object) != home {
		p.draft.Set(home, "metadata", "labels", object.LabelBucket)
		return false, p.save(ctx)
	}
	// One that has recorded nothing has published nothing.
	recorded := object.Value(p.xr.Object, p.xr.Path(object.FieldResourceRefs)...) != nil
	if key, possible := p.xr.SecretKey(); possible && recorded && p.xr.MayHavePublished() && !p.draft.Stored.Deleting {
		// A missing permission is for the pass to report.
		if err := secretcache.Bring(ctx, p.reads, p.xr.Unstructured, key); err != nil && !apierrors.IsForbidden(err) {
			return false, err
		}
	}
	return true, nil
}

// home returns the composite's bucket, which is its claim's if it has one.
func (p *pass) home(ctx context.Context) (string, error) {
	ref, claimed := p.xr.ClaimRef()
	if !claimed || !p.def.OffersClaim() || !cache.ValidKey(ref.Key()) || ref.Name == "" || ref.Namespace == "" {
		return shard.Home(p.xr.Unstructured), nil
	}
	// Only a claim that was itself composed is elsewhere than in its namespace's.
	bucket, usual := shard.Of(p.xr.Object), shard.For(ref.Namespace)
	if bucket == usual && object.Annotation(p.xr.Object, object.AnnotationLineage) == "" {
		return bucket, nil
	}
	stored, store, err := p.reads.Get(loop.Claims(p.def.CompositeResourceDefinition), ref.Key())
	if stored == nil && err == nil {
		stored, err = store.Fetch(ctx, ref.Key())
	}
	if err != nil || stored == nil {
		return usual, errors.Wrapf(err, "cannot read %s", ref)
	}
	claim := stored.Decode()
	if bucket == "" && shard.Of(claim.Object) == "" {
		// The claim goes first, since it may have to find its composite here.
		return "", loop.ErrStale
	}
	return shard.Home(claim), nil
}

// gather brings along the resources that no apply has moved to the composite's
// bucket, such as those that wait for another. Elsewhere they would wake nobody.
func (p *pass) gather(ctx context.Context) error {
	if !p.reads.Partial() || p.ledger == nil {
		return nil
	}
	bucket := shard.Of(p.xr.Object)
	for _, id := range slices.Sorted(maps.Keys(p.ledger.Children)) {
		c := p.ledger.Children[id]
		if c.Handle.stored.Controller != p.xr.GetUID() || c.Handle.stored.Deleting || shard.Of(c.Object) == bucket {
			continue
		}
		patch := map[string]any{}
		object.Set(patch, bucket, "metadata", "labels", object.LabelBucket)
		_, err := c.Handle.store.Merge(ctx, c.Handle.stored, patch)
		p.wrote = p.wrote || err == nil
		if err := ifPassing(loop.StaleIfGone(err)); err != nil {
			return errors.Wrapf(err, "cannot label %s", c.Ref)
		}
	}
	return nil
}
