package composite

import (
	"context"

	"github.com/pkg/errors"

	"github.com/tenon-dev/tenon/internal/core/cluster"
	"github.com/tenon-dev/tenon/internal/core/connection"
	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/pipeline/step"
	"github.com/tenon-dev/tenon/internal/runtime/cache"
	"github.com/tenon-dev/tenon/internal/runtime/loop"
)

// inherit takes over the composite's own fields from a predecessor. It comes
// first in a pass, since the report builds on the conditions that are ours.
func (p *pass) inherit(ctx context.Context) error {
	wrote, err := p.draft.HandOver(ctx)
	p.wrote = p.wrote || wrote
	return errors.Wrap(loop.StaleIfGone(err), "cannot take over the composite's fields")
}

// applyAsSoleOwner applies a target between two handovers. The second follows
// from the apply; the first finishes one that was cut short, before this apply
// drops a field that is still shared.
func (p *pass) applyAsSoleOwner(ctx context.Context, t *target) (wrote bool, err error) {
	if err := p.inheritChild(ctx, t); err != nil {
		return false, err
	}
	if wrote, err = p.applyOne(ctx, t); err != nil {
		return wrote, err
	}
	return wrote, p.inheritChild(ctx, t)
}

func (p *pass) inheritChild(ctx context.Context, t *target) error {
	c := t.Existing
	if c == nil || c.Handle.stored.Controller != p.xr.GetUID() {
		return nil
	}
	stored, err := cluster.HandOver(ctx, c.Handle.store, c.Handle.stored)
	if err != nil {
		return errors.Wrap(cache.Explain(loop.StaleIfGone(err), t.Ref), "cannot take over its fields")
	}
	if stored != c.Handle.stored {
		c.Handle.stored, c.Object, c.Deleting, p.wrote = stored, stored.Decode().Object, stored.Deleting, true
	}
	return nil
}

// warnOfSecretStore keeps an unsupported field from failing silently.
func (p *pass) warnOfSecretStore(state *step.State) {
	if connection.PublishesToStore(p.xr.Object) {
		state.Warn("the composite's spec.%s has no effect: %s", object.FieldPublishTo, connection.NoSecretStores)
	}
}
