package claim

import (
	"context"
	"slices"

	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/types"

	"github.com/tenon-dev/tenon/internal/core/cluster"
	"github.com/tenon-dev/tenon/internal/core/removal"
)

// CleanUp lets go of the composite of a claim that was removed in spite of its finalizer.
// It does so only if the composite was made for that very claim, and no new claim of the
// same name has come to take it.
func CleanUp(ctx context.Context, env *Env, last *cluster.Object) (Result, error) {
	p := &pass{Env: env, claim: cluster.Edit(env.Claims, last)}
	if !slices.Contains(p.derivedNames(last), last.Link) || p.Claims.Get(last.Key) != nil {
		return p.out, nil
	}
	stored, err := p.Composites.Fetch(ctx, types.NamespacedName{Name: last.Link})
	if stored == nil || !p.owns(stored) {
		return p.out, errors.Wrapf(err, "cannot read %s %s", p.Def.Spec.Names.Kind, last.Link)
	}
	unretained, err := p.retain(ctx, []*cluster.Object{stored})
	if len(unretained) > 0 {
		_, err = removal.Delete(ctx, p.Composites, stored, false)
	}
	return p.out, err
}
