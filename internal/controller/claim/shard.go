package claim

import (
	"context"

	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/types"

	"github.com/tenon-dev/tenon/internal/controller/connection"
	"github.com/tenon-dev/tenon/internal/engine"
	"github.com/tenon-dev/tenon/internal/live"
	"github.com/tenon-dev/tenon/internal/resource"
	"github.com/tenon-dev/tenon/internal/shard"
)

// Warm implements engine.Warmer.
func (r *reconciler) Warm(stored *live.Object, reads *engine.Reads) {
	if _, wanted := resource.SecretRef(stored.Decode().Object); wanted {
		connection.Warm(reads)
	}
}

// settle reports whether the claim is in its bucket, and otherwise moves it
// there. Whichever shard has that bucket goes on from there.
func (p *pass) settle(ctx context.Context) (settled bool, err error) {
	if !p.loop.Share().Partial() {
		return true, nil
	}
	home := shard.Home(p.claim.Unstructured)
	if shard.Of(p.claim.Object) == home {
		return true, p.findAway(ctx)
	}
	// The next shard can find a composite that is not yet its own only by name.
	if bound := p.bound(); len(bound) > 0 && p.claim.Stored.Link == "" {
		p.claim.Set(resource.RefTo(bound[0].Decode().Object).Value(), "spec", resource.FieldResourceRef)
	}
	p.claim.Set(home, "metadata", "labels", resource.LabelBucket)
	return false, p.save(ctx)
}

// findAway asks the server for a composite that the claim names and this shard
// lacks. If the claim may have it, the next apply brings it here.
func (p *pass) findAway(ctx context.Context) (err error) {
	key := types.NamespacedName{Name: p.claim.Stored.Link}
	if key.Name == "" || !live.ValidKey(key) || p.composites.Get(key) != nil {
		return nil
	}
	p.away, err = p.composites.Fetch(ctx, key)
	return errors.Wrapf(err, "cannot read %s %s", p.def.Spec.Names.Kind, key.Name)
}

// composite returns the composite at key, or nil.
func (p *pass) composite(key types.NamespacedName) *live.Object {
	if stored := p.composites.Get(key); stored != nil || p.away == nil || p.away.Key != key {
		return stored
	}
	return p.away
}
