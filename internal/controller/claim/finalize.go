package claim

import (
	"context"
	"slices"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	"github.com/pkg/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/tenon-dev/tenon/internal/live"
	"github.com/tenon-dev/tenon/internal/resource"
)

// finalize deletes the claim's composite, and lets the claim go. The garbage
// collector removes its connection Secret.
func (p *pass) finalize(ctx context.Context) error {
	if !meta.FinalizerExists(p.claim, resource.FinalizerClaim) {
		return nil
	}
	composites, err := p.remaining(ctx)
	if err == nil {
		composites, err = p.retain(ctx, composites)
	}
	if err != nil {
		return err
	}
	policy := metav1.DeletePropagationBackground
	if resource.String(p.claim.Object, "spec", resource.FieldDeletePolicy) == string(metav1.DeletePropagationForeground) {
		policy = metav1.DeletePropagationForeground
	}
	for _, xr := range composites {
		if xr.Deleting {
			continue
		}
		if err := p.composites.Delete(ctx, xr, policy); err != nil {
			return errors.Wrapf(err, "cannot delete %s %s", p.def.Spec.Names.Kind, xr.Key.Name)
		}
		p.wrote = true
	}

	if policy == metav1.DeletePropagationForeground && len(composites) > 0 {
		return p.setConditions(ctx, resource.Synced(""), resource.Unready(resource.ReasonDeleting, waitingFor(composites[0])))
	}
	p.claim.SetFinalizer(resource.FinalizerClaim, false)
	return p.save(ctx)
}

// remaining returns the composites that are bound to the claim, whatever its
// resourceRef says now.
func (p *pass) remaining(ctx context.Context) ([]*live.Object, error) {
	composites := p.bound()
	key := types.NamespacedName{Name: p.claim.Stored.Link}
	if key.Name == "" || slices.ContainsFunc(composites, func(o *live.Object) bool { return o.Key == key }) || !live.ValidKey(key) {
		return composites, nil
	}
	// Letting go on the word of a cache that is behind would leak the composite.
	xr, err := p.composites.Fetch(ctx, key)
	if err != nil {
		return nil, errors.Wrapf(err, "cannot read %s %s", p.def.Spec.Names.Kind, key.Name)
	}
	if xr != nil && p.owns(xr) {
		composites = append(composites, xr)
	}
	return composites, nil
}

func waitingFor(stored *live.Object) string {
	xr := stored.Decode().Object
	message := "Waiting for " + resource.RefTo(xr).String() + " to be deleted"
	conditions := resource.ConditionsOf(xr)
	if c := conditions.Get(resource.TypeSynced); c.Reason == resource.ReasonPaused {
		return message + ". " + c.Message
	}
	if c := conditions.Get(resource.TypeReady); c.Reason == resource.ReasonDeleting && c.Message != "" {
		return message + ". " + c.Message
	}
	return message
}
