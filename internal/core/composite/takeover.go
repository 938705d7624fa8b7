package composite

import (
	"context"

	"github.com/pkg/errors"

	"github.com/tenon-dev/tenon/internal/core/cluster"
	"github.com/tenon-dev/tenon/internal/core/connection"
	"github.com/tenon-dev/tenon/internal/core/inventory"
	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/pipeline/step"
)

// takeOverFields takes over the composite's own fields from a predecessor. It comes
// first in a pass, since the report builds on the conditions that are ours.
func (p *pass) takeOverFields(ctx context.Context) error {
	wrote, err := p.draft.HandOver(ctx)
	p.out.NoteWrite(wrote)
	return errors.Wrap(cluster.StaleIfGone(err), "cannot take over the composite's fields")
}

// applyAsSoleOwner applies a target between two handovers. The second follows
// from the apply; the first finishes one that was cut short, before this apply
// drops a field that is still shared.
func (p *pass) applyAsSoleOwner(ctx context.Context, t *inventory.Desired) (wrote bool, err error) {
	if err := p.takeOverResource(ctx, t); err != nil {
		return false, err
	}
	if wrote, err = p.applyOne(ctx, t); err != nil {
		return wrote, err
	}
	return wrote, p.takeOverResource(ctx, t)
}

func (p *pass) takeOverResource(ctx context.Context, t *inventory.Desired) error {
	c := t.Existing
	if c == nil || c.Stored.Controller != p.xr.GetUID() {
		return nil
	}
	stored, err := cluster.HandOver(ctx, c.Store, c.Stored)
	if err != nil {
		return errors.Wrap(cluster.Explain(cluster.StaleIfGone(err), t.Ref), "cannot take over its fields")
	}
	if stored != c.Stored {
		c.Stored, c.Object, p.out.Wrote = stored, stored.Decode().Object, true
	}
	return nil
}

// warnOfSecretStore keeps an unsupported field from failing silently.
func (p *pass) warnOfSecretStore(state *step.State) {
	if connection.PublishesToStore(p.xr.Object) {
		state.Warn("the composite's spec.%s has no effect: %s", object.FieldPublishTo, connection.NoSecretStores)
	}
}
