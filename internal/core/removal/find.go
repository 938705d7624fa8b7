// Package removal reads and writes composed resources on their way out, for the
// controllers of claims, composites and Usages. Package deletion makes the
// decisions.
package removal

import (
	"context"

	"github.com/pkg/errors"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/tenon-dev/tenon/internal/core/cluster"
	"github.com/tenon-dev/tenon/internal/core/object"
)

// A Found is an object that a reference leads to.
type Found struct {
	// Ref has a version that is served.
	Ref    object.Ref
	Store  cluster.Store
	Stored *cluster.Object
}

// Find returns a composed resource, or nil. With confirm it takes only the
// server's word that there is none: the cache may be behind, or the object may
// have lost its label.
func Find(ctx context.Context, c cluster.Cluster, ref object.Ref, confirm bool) (*Found, error) {
	if ref.Name == "" || !cluster.ValidKey(ref.Key()) {
		return nil, nil
	}
	stored, store, err := c.Get(cluster.Composed(ref.GVK()), ref.Key())
	if notServed := (*cluster.NotServedError)(nil); errors.As(err, &notServed) {
		if notServed.Alternative == "" {
			return nil, nil
		}
		ref.APIVersion = schema.GroupVersion{Group: ref.GVK().Group, Version: notServed.Alternative}.String()
		stored, store, err = c.Get(cluster.Composed(ref.GVK()), ref.Key())
	}
	if err != nil || !store.Kind().Undefined && store.Kind().Namespaced != (ref.Namespace != "") {
		return nil, err
	}
	if stored == nil && confirm {
		stored, err = store.Fetch(ctx, ref.Key())
	}
	if stored == nil || err != nil {
		return nil, err
	}
	return &Found{Ref: ref, Store: store, Stored: stored}, nil
}

// Watch wakes the reader when the object changes, even if it has lost the label
// by which its kind is watched.
func (f *Found) Watch(c cluster.Cluster) {
	if f.Store.Get(f.Ref.Key()) == nil {
		_, _, _ = c.Get(cluster.Named(f.Ref.GVK(), f.Ref.Key()), f.Ref.Key()) // Only the watch matters.
	}
}

// Controlled returns those of a composite's references that it controls, and the others that exist. Unless
// the composite is guarded it asks only the cache, and passes over a kind that
// cannot be read, so that nothing holds up an ordinary deletion. Among shards a
// cache may never have had the object, so there it does ask the server.
func Controlled(
	ctx context.Context, c cluster.Cluster, composite *cluster.Object, refs []object.Ref, guarded bool,
) (all, others []*Found, failure error) {
	seen := map[string]bool{}
	for _, ref := range refs {
		found, err := Find(ctx, c, ref, guarded || c.Partial())
		// Go on after a failure, so that every kind's watch starts at once.
		if err != nil && failure == nil &&
			(guarded || errors.Is(err, cluster.ErrLoading) || c.Partial() && !apierrors.IsForbidden(err)) {
			failure = errors.Wrapf(err, "cannot read %s", ref)
		}
		switch {
		case found == nil || seen[ref.ID()]:
		case found.Stored.Controller != composite.UID:
			others = append(others, found)
		default:
			all, seen[ref.ID()] = append(all, found), true
			found.Watch(c)
		}
	}
	return all, others, failure
}

// Waiting returns what a deleted composite or claim says that it waits for, or "".
func Waiting(obj map[string]any) string {
	conditions := object.ConditionsOf(obj)
	if c := conditions.Get(object.TypeSynced); c.Reason == object.ReasonPaused {
		return c.Message
	}
	if c := conditions.Get(object.TypeReady); c.Reason == object.ReasonDeleting {
		return c.Message
	}
	return ""
}
