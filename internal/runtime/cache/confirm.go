package cache

import (
	"context"
	"sync"

	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/types"

	"github.com/tenon-dev/tenon/internal/core/budget"
	"github.com/tenon-dev/tenon/internal/core/cluster"
)

// A confirmation is made once, for all the writes that share a context.
type confirmation struct {
	store  *Store
	object *cluster.Object
	once   sync.Once
	err    error
}

type confirmationKey struct{}

// Current returns the object, or nil, and a context for the writes that are
// decided on it. They fail with ErrStale if it predates the last leader's work.
func (s *Store) Current(ctx context.Context, key types.NamespacedName) (context.Context, *cluster.Object) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	o := s.objects[key]
	if o == nil || s.confirmed == nil || s.confirmed[key] == o.ResourceVersion {
		return ctx, o
	}
	return context.WithValue(ctx, confirmationKey{}, &confirmation{store: s, object: o}), o
}

func (s *Store) confirm(ctx context.Context, o *cluster.Object) error {
	now, err := s.Fetch(ctx, o.Key)
	if err != nil {
		return errors.Wrapf(err, "cannot read %s %s", s.query.GVK.Kind, o.Key.Name)
	}
	if now == nil {
		return cluster.ErrStale
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.confirmed != nil {
		s.confirmed[o.Key] = now.ResourceVersion
	}
	if now.ResourceVersion != o.ResourceVersion {
		return cluster.ErrStale
	}
	return nil
}

// noteProgress ends the confirming once the watch brings a version that is later
// than a confirmed one, and so later than the election.
func (s *Store) noteProgress(key types.NamespacedName, version string) {
	if confirmed, ok := s.confirmed[key]; ok && newer(version, confirmed) {
		s.confirmed = nil
	}
}

// mayWrite comes before every write.
func mayWrite(ctx context.Context) error {
	// A pass that ran out of memory may have taken that for a verdict on its object.
	if err := budget.From(ctx).Err(); errors.Is(err, budget.ErrBusy) {
		return err
	}
	c, ok := ctx.Value(confirmationKey{}).(*confirmation)
	if !ok {
		return nil
	}
	c.once.Do(func() { c.err = c.store.confirm(ctx, c.object) })
	return c.err
}
