package claim

import (
	"context"

	"github.com/pkg/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	v1 "github.com/tenon-dev/tenon/apis/apiextensions/v1"
	"github.com/tenon-dev/tenon/internal/engine"
	"github.com/tenon-dev/tenon/internal/resource"
)

// origin tells whether the claim is a resource of a composite.
func (p *pass) origin(ctx context.Context) (resource.Origin, error) {
	owner := metav1.GetControllerOfNoCopy(p.claim)
	if owner == nil {
		return p.unownedOrigin(ctx)
	}
	xrd, err := p.policies.XRD(ctx, schema.FromAPIVersionAndKind(owner.APIVersion, owner.Kind).GroupKind())
	if xrd == nil || xrd.Spec.Names.Kind != owner.Kind {
		return resource.Unproven, err
	}
	key := types.NamespacedName{Name: owner.Name}
	if xrd.EffectiveScope() == v1.ScopeNamespaced {
		key.Namespace = p.claim.GetNamespace()
	}
	stored, _, err := p.reads.Get(engine.Composites(xrd), key)
	if stored == nil {
		return resource.Unproven, errors.Wrapf(err, "cannot read the claim's owner %s %s", owner.Kind, owner.Name)
	}
	parent := resource.Composite{Unstructured: stored.Decode(), Modern: xrd.EffectiveScope() != v1.ScopeLegacyCluster}
	return resource.OriginOf(p.claim.Unstructured, parent), nil
}

// unownedOrigin checks that the composite which a claim's label names is no other claim's.
func (p *pass) unownedOrigin(ctx context.Context) (origin resource.Origin, err error) {
	key := types.NamespacedName{Name: resource.FormerComposite(p.claim.Unstructured)}
	if key.Name == "" {
		return resource.Unproven, nil
	}
	namesake := p.composite(key)
	if namesake == nil && p.reads.Partial() {
		namesake, err = p.composites.Fetch(ctx, key)
	}
	if namesake != nil || err != nil {
		return resource.Unproven, errors.Wrapf(err, "cannot read %s %s", p.def.Spec.Names.Kind, key.Name)
	}
	if reserved, err := p.reservedByAnother(ctx, key.Name); reserved || err != nil {
		return resource.Unproven, err
	}
	return resource.Exported, nil
}
