package claim

import (
	"context"

	"github.com/pkg/errors"

	"github.com/tenon-dev/tenon/internal/core/cluster"
	"github.com/tenon-dev/tenon/internal/core/connection"
	"github.com/tenon-dev/tenon/internal/core/object"
)

// takeOverFields makes the claim the one owner of what it has applied to its
// composite, so that a field which leaves the claim leaves the composite.
func (p *pass) takeOverFields(ctx context.Context) error {
	if p.stored == nil {
		return nil
	}
	stored, err := cluster.HandOver(ctx, p.Composites, p.stored)
	if err != nil {
		return errors.Wrap(cluster.StaleIfGone(err), "cannot take over the composite's fields")
	}
	if stored != p.stored {
		p.out.Wrote = true
		p.setComposite(stored)
	}
	return nil
}

// withStoreRemark keeps an unsupported field from failing silently.
func (p *pass) withStoreRemark(remark string) string {
	if !connection.PublishesToStore(p.claim.Object) {
		return remark
	}
	if remark != "" {
		remark += ". "
	}
	return remark + "spec." + object.FieldPublishTo + " has no effect: " + connection.NoSecretStores
}
