package claim

import (
	"context"
	"slices"
	"strings"

	"github.com/pkg/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/tenon-dev/tenon/internal/core/cluster"
	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/core/shard"
)

// shortened is how far below the longest name a shortened one can be, once the
// hyphens at its cut are dropped.
const shortened = 4

// ensureShardLabel reports whether the claim is in its bucket, and otherwise moves it
// there. Whichever shard has that bucket goes on from there.
func (p *pass) ensureShardLabel(ctx context.Context) (labelled bool, err error) {
	if !p.Cluster.Partial() {
		return true, nil
	}
	home := shard.DesiredBucket(p.claim.Unstructured)
	if shard.Of(p.claim.Object) == home {
		return true, p.findInOtherShard(ctx)
	}
	// The next shard can find a composite that is not yet its own only by name.
	if bound := p.bound(); len(bound) > 0 && p.claim.Stored.Link == "" {
		p.claim.Set(object.RefTo(bound[0].Decode().Object).Value(), "spec", object.FieldResourceRef)
	}
	p.claim.Set(home, "metadata", "labels", object.LabelBucket)
	return false, p.save(ctx)
}

// findInOtherShard asks the server for a composite that the claim names and this shard
// lacks. If the claim may have it, the next apply brings it here.
func (p *pass) findInOtherShard(ctx context.Context) (err error) {
	key := types.NamespacedName{Name: p.claim.Stored.Link}
	if key.Name == "" || !cluster.ValidKey(key) || p.Composites.Get(key) != nil {
		return nil
	}
	p.inOtherShard, err = p.Composites.Fetch(ctx, key)
	if p.inOtherShard != nil && p.Composites.Get(key) == nil && (p.claim.Stored.Deleting || !p.owns(p.inOtherShard)) {
		// It may never come here, and then only this tells of its end.
		_, _, _ = p.Cluster.Get(cluster.Named(p.Def.CompositeGVK(), key), key)
	}
	return errors.Wrapf(err, "cannot read %s %s", p.Def.Spec.Names.Kind, key.Name)
}

// reservedElsewhere is reservedByAnother for the claims of every shard.
func (p *pass) reservedElsewhere(ctx context.Context, name string) (bool, error) {
	cut := strings.LastIndex(name, "-")
	if cut < 1 {
		return false, nil
	}
	// A derived name starts with its claim's, unless that had to be shortened.
	q := cluster.Query{GVK: p.Def.ClaimGVK()}
	if limits := object.NameLimitsIn(p.Def.Schema); limits.Pattern == "" && len(name) < limits.MaxLength-shortened {
		q = cluster.Named(q.GVK, types.NamespacedName{Name: name[:cut]})
	}
	others, err := p.ListMetadata(ctx, q)
	return slices.ContainsFunc(others, func(other metav1.PartialObjectMetadata) bool {
		claim := &cluster.Object{Key: types.NamespacedName{Name: other.Name}, UID: other.UID}
		return slices.Contains(p.derivedNames(claim), name)
	}), errors.Wrapf(err, "cannot tell whether another claim has reserved the name %s", name)
}

// composite returns the composite at key, or nil.
func (p *pass) composite(key types.NamespacedName) *cluster.Object {
	if stored := p.Composites.Get(key); stored != nil || p.inOtherShard == nil || p.inOtherShard.Key != key {
		return stored
	}
	return p.inOtherShard
}
