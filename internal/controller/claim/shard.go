package claim

import (
	"context"
	"slices"
	"strings"

	"github.com/pkg/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/core/shard"
	"github.com/tenon-dev/tenon/internal/runtime/cache"
	"github.com/tenon-dev/tenon/internal/runtime/loop"
	"github.com/tenon-dev/tenon/internal/runtime/secretcache"
)

// shortened is how far below the longest name a shortened one can be, once the
// hyphens at its cut are dropped.
const shortened = 4

// Warm implements loop.Warmer.
func (r *reconciler) Warm(stored *cache.Object, reads *loop.Reads) {
	if _, wanted := object.SecretRef(stored.Decode().Object); wanted {
		secretcache.Warm(reads)
	}
}

// settle reports whether the claim is in its bucket, and otherwise moves it
// there. Whichever shard has that bucket goes on from there.
func (p *pass) settle(ctx context.Context) (settled bool, err error) {
	if !p.reads.Partial() {
		return true, nil
	}
	home := shard.Home(p.claim.Unstructured)
	if shard.Of(p.claim.Object) == home {
		return true, p.findAway(ctx)
	}
	// The next shard can find a composite that is not yet its own only by name.
	if bound := p.bound(); len(bound) > 0 && p.claim.Stored.Link == "" {
		p.claim.Set(object.RefTo(bound[0].Decode().Object).Value(), "spec", object.FieldResourceRef)
	}
	p.claim.Set(home, "metadata", "labels", object.LabelBucket)
	return false, p.save(ctx)
}

// findAway asks the server for a composite that the claim names and this shard
// lacks. If the claim may have it, the next apply brings it here.
func (p *pass) findAway(ctx context.Context) (err error) {
	key := types.NamespacedName{Name: p.claim.Stored.Link}
	if key.Name == "" || !cache.ValidKey(key) || p.composites.Get(key) != nil {
		return nil
	}
	p.away, err = p.composites.Fetch(ctx, key)
	if p.away != nil && p.composites.Get(key) == nil && (p.claim.Stored.Deleting || !p.owns(p.away)) {
		// It may never come here, and then only this tells of its end.
		_, _, _ = p.reads.Get(cache.Named(p.def.CompositeGVK(), key), key)
	}
	return errors.Wrapf(err, "cannot read %s %s", p.def.Spec.Names.Kind, key.Name)
}

// reservedElsewhere is reservedByAnother for the claims of every shard.
func (p *pass) reservedElsewhere(ctx context.Context, name string) (bool, error) {
	cut := strings.LastIndex(name, "-")
	if cut < 1 {
		return false, nil
	}
	// A derived name starts with its claim's, unless that had to be shortened.
	var options []client.ListOption
	if limits := object.NameLimitsIn(p.def.Schema); limits.Pattern == "" && len(name) < limits.MaxLength-shortened {
		options = append(options, client.MatchingFields{metav1.ObjectNameField: name[:cut]})
	}
	list := &metav1.PartialObjectMetadataList{}
	list.SetGroupVersionKind(p.def.ClaimGVK())
	err := p.server.List(ctx, list, options...)
	return slices.ContainsFunc(list.Items, func(other metav1.PartialObjectMetadata) bool {
		return slices.Contains(p.derivedNames(&cache.Object{Key: client.ObjectKeyFromObject(&other), UID: other.UID}), name)
	}), errors.Wrapf(err, "cannot tell whether another claim has reserved the name %s", name)
}

// composite returns the composite at key, or nil.
func (p *pass) composite(key types.NamespacedName) *cache.Object {
	if stored := p.composites.Get(key); stored != nil || p.away == nil || p.away.Key != key {
		return stored
	}
	return p.away
}
