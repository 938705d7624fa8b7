package claim

import (
	"context"
	"slices"

	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/types"

	"github.com/tenon-dev/tenon/internal/controller/removal"
	"github.com/tenon-dev/tenon/internal/runtime/cache"
	"github.com/tenon-dev/tenon/internal/runtime/loop"
)

// CleanUp implements loop.OrphanCleaner. It lets go of a composite only if that was
// made for this very claim, and no new claim of the name has come to take it.
func (r *reconciler) CleanUp(ctx context.Context, last *cache.Object, reads *loop.Reads) error {
	if !slices.Contains(r.derivedNames(last), last.Link) || r.loop.Objects.Get(last.Key) != nil {
		return nil
	}
	p := &pass{reconciler: r, def: r.loop.Definition(), reads: reads, claim: r.loop.Objects.Edit(last)}
	stored, err := r.composites.Fetch(ctx, types.NamespacedName{Name: last.Link})
	if stored == nil || !p.owns(stored) {
		return errors.Wrapf(err, "cannot read %s %s", p.def.Spec.Names.Kind, last.Link)
	}
	unretained, err := p.retain(ctx, []*cache.Object{stored})
	if len(unretained) > 0 {
		_, err = removal.Delete(ctx, r.composites, stored, false)
	}
	return err
}
