package claim

import (
	"context"

	"github.com/pkg/errors"
	corev1 "k8s.io/api/core/v1"

	"github.com/tenon-dev/tenon/internal/core/class"
	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/runtime/cache"
	"github.com/tenon-dev/tenon/internal/runtime/loop"
)

// retain releases the composites that outlive their claim, and returns the others.
func (p *pass) retain(ctx context.Context, composites []*cache.Object) ([]*cache.Object, error) {
	if p.classes == nil {
		return composites, nil
	}
	var rest []*cache.Object
	for _, stored := range composites {
		retained, err := p.isRetained(stored)
		if err != nil {
			return nil, err
		}
		if !retained {
			rest = append(rest, stored)
		} else if err := p.release(ctx, stored); err != nil {
			return nil, err
		}
	}
	return rest, nil
}

func (p *pass) isRetained(stored *cache.Object) (bool, error) {
	xr := stored.Decode().Object
	record := class.RecordOf(xr)
	if stored.Deleting || record.Claim == "" {
		// One that was promised to the claim, and never rebound, stays released.
		return !stored.Deleting && class.Released(xr), nil
	}
	return p.classes.Retains(record)
}

// release drops claimRef, or a new claim of the same name would get the data.
func (p *pass) release(ctx context.Context, stored *cache.Object) error {
	claim := p.claim.Stored.Key.String()
	released, err := p.composites.Merge(ctx, stored, map[string]any{
		"metadata": map[string]any{
			"labels":      map[string]any{object.LabelReleased: "true", class.LabelClaimClass: nil},
			"annotations": map[string]any{object.AnnotationReleasedFrom: claim},
		},
		"spec": map[string]any{object.FieldClaimRef: nil},
	})
	if err != nil {
		return errors.Wrapf(loop.StaleIfGone(err), "cannot release %s %s", p.def.Spec.Names.Kind, stored.Key.Name)
	}
	p.wrote = true
	p.events.Eventf(released.Decode(), corev1.EventTypeNormal, eventRelease, "Kept after claim %s was deleted, since its class has reclaimPolicy Retain", claim)
	return nil
}

// unrelease takes the mark from a composite that has been rebound.
func (p *pass) unrelease(ctx context.Context) error {
	if !class.Released(p.xr.Object) && object.Annotation(p.xr.Object, object.AnnotationReleasedFrom) == "" {
		return nil
	}
	stored, err := p.composites.Merge(ctx, p.stored, map[string]any{"metadata": map[string]any{
		"labels":      map[string]any{object.LabelReleased: nil},
		"annotations": map[string]any{object.AnnotationReleasedFrom: nil},
	}})
	if err != nil {
		return errors.Wrapf(loop.StaleIfGone(err), "cannot rebind %s", object.RefTo(p.xr.Object))
	}
	p.wrote = true
	p.setComposite(stored)
	return nil
}
