package claim

import (
	"context"

	"github.com/pkg/errors"

	"github.com/tenon-dev/tenon/internal/engine"
	"github.com/tenon-dev/tenon/internal/resource"
	"github.com/tenon-dev/tenon/internal/takeover"
)

// inherit makes the claim the one owner of what it has applied to its
// composite, so that a field which leaves the claim leaves the composite.
func (p *pass) inherit(ctx context.Context) error {
	if p.stored == nil {
		return nil
	}
	stored, err := p.composites.HandOver(ctx, p.stored)
	if err != nil {
		return errors.Wrap(engine.StaleIfGone(err), "cannot take over the composite's fields")
	}
	if stored != p.stored {
		p.wrote = true
		p.setComposite(stored)
	}
	return nil
}

// withStoreRemark keeps an unsupported field from failing silently.
func (p *pass) withStoreRemark(remark string) string {
	if !takeover.PublishesToStore(p.claim.Object) {
		return remark
	}
	if remark != "" {
		remark += ". "
	}
	return remark + "spec." + resource.FieldPublishTo + " has no effect: " + takeover.NoSecretStores
}
