package claim

import (
	"context"
	"slices"

	"github.com/pkg/errors"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/tenon-dev/tenon/internal/core/cluster"
	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/core/platform"
)

// origin tells whether the claim is a resource of a composite.
func (p *pass) origin(ctx context.Context) (object.Origin, error) {
	if metav1.GetControllerOfNoCopy(p.claim) == nil {
		return p.unownedOrigin(ctx)
	}
	parent, err := p.Platform.Owner(ctx, p.Cluster, p.claim.Unstructured)
	switch {
	case errors.Is(err, platform.ErrNoOwner):
		return object.Unproven, nil
	case parent.Unstructured == nil:
		return object.Unproven, err
	}
	return object.OriginOf(p.claim.Unstructured, parent), nil
}

// unownedOrigin checks that the composite which a claim's label names is no other claim's.
func (p *pass) unownedOrigin(ctx context.Context) (origin object.Origin, err error) {
	key := types.NamespacedName{Name: object.FormerComposite(p.claim.Unstructured)}
	if key.Name == "" {
		return object.Unproven, nil
	}
	namesake := p.composite(key)
	if namesake == nil && p.Cluster.Partial() {
		namesake, err = p.Composites.Fetch(ctx, key)
	}
	if namesake != nil || err != nil {
		return object.Unproven, errors.Wrapf(err, "cannot read %s %s", p.Def.Spec.Names.Kind, key.Name)
	}
	if reserved, err := p.reservedByAnother(ctx, key.Name); reserved || err != nil {
		return object.Unproven, err
	}
	if p.stored != nil && object.Label(p.xr.Object, object.LabelComposite) == key.Name {
		return object.Exported, nil
	}
	if kind, err := p.otherKindWith(ctx, key.Name); kind != "" || err != nil {
		return object.Unproven, err
	}
	return object.Exported, nil
}

// checkChosenName says why a new composite cannot have the name in spec.resourceRef.
func (p *pass) checkChosenName(ctx context.Context, ref object.Ref) error {
	if slices.Contains(p.derivedNames(p.claim.Stored), ref.Name) {
		return nil
	}
	// The resources of a composed claim are labelled with its parent's root, and not with this name.
	if origin, err := p.origin(ctx); origin == object.ComposedByCluster || err != nil {
		return err
	}
	kind, err := p.otherKindWith(ctx, ref.Name)
	if kind == "" {
		return err
	}
	return object.NameTaken(ref, kind)
}

// otherKindWith returns another kind that has a cluster-scoped composite of this name, or "".
// With shards it makes a request for each kind, so it is only for names that a claim's author chose.
func (p *pass) otherKindWith(ctx context.Context, name string) (string, error) {
	key := types.NamespacedName{Name: name}
	xrds, err := p.Platform.ClusterScoped(ctx)
	if err != nil || !cluster.ValidKey(key) {
		return "", err
	}
	for _, xrd := range xrds {
		kind := xrd.CompositeGVK().GroupKind()
		if kind == p.Def.CompositeGVK().GroupKind() {
			continue
		}
		namesake, store, err := p.Cluster.Get(cluster.Composites(xrd), key)
		if namesake == nil && err == nil && p.Cluster.Partial() {
			namesake, err = store.Fetch(ctx, key)
		}
		var notServed *cluster.NotServedError
		switch {
		case namesake != nil:
			return kind.String(), nil
		case errors.As(err, &notServed), apierrors.IsForbidden(err):
			// The engine composes nothing for a kind that is not served, or that it may not read.
		case err != nil:
			return "", errors.Wrapf(err, "cannot tell whether a composite of kind %s has the name %s", kind, name)
		}
	}
	return "", nil
}
