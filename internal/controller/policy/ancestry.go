package policy

import (
	"context"
	"slices"
	"strings"

	"github.com/pkg/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/tenon-dev/tenon/apis/apiextensions/v1"
	"github.com/tenon-dev/tenon/internal/core/class"
	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/core/xrd"
	"github.com/tenon-dev/tenon/internal/runtime/loop"
	"github.com/tenon-dev/tenon/internal/runtime/serving"
)

// byKind indexes XRDs by the kinds of their composite and claim.
const byKind = "policy.kind"

func (r *Registry) indexDefinitions(ctx context.Context) error {
	err := r.cache.IndexField(ctx, &v1.CompositeResourceDefinition{}, byKind, func(o client.Object) []string {
		xrd, _ := o.(*v1.CompositeResourceDefinition)
		kinds := []string{xrd.CompositeGVK().GroupKind().String()}
		if xrd.OffersClaim() {
			kinds = append(kinds, xrd.ClaimGVK().GroupKind().String())
		}
		return kinds
	})
	return errors.Wrap(err, "cannot index XRDs")
}

// XRD returns the XRD that has the kind as its composite or claim, or nil. It is
// the definition in service, and shared: do not change it.
func (r *Registry) XRD(ctx context.Context, kind schema.GroupKind) (*v1.CompositeResourceDefinition, error) {
	var list v1.CompositeResourceDefinitionList
	err := r.cache.List(ctx, &list, client.MatchingFields{byKind: kind.String()}, client.UnsafeDisableDeepCopy)
	if err != nil || len(list.Items) == 0 {
		return nil, errors.Wrap(err, "cannot list XRDs")
	}
	// Of two that ask for one kind, the server gives it to the first.
	first := slices.MinFunc(list.Items, func(a, b v1.CompositeResourceDefinition) int {
		if order := a.CreationTimestamp.Compare(b.CreationTimestamp.Time); order != 0 {
			return order
		}
		return strings.Compare(a.Name, b.Name)
	})
	return serving.InService(ctx, r.cache, &first)
}

// ClusterScoped returns the XRDs of cluster-scoped composites, by name.
func (r *Registry) ClusterScoped(ctx context.Context) ([]*v1.CompositeResourceDefinition, error) {
	var list v1.CompositeResourceDefinitionList
	if err := r.cache.List(ctx, &list, client.UnsafeDisableDeepCopy); err != nil {
		return nil, errors.Wrap(err, "cannot list XRDs")
	}
	var xrds []*v1.CompositeResourceDefinition
	for i := range list.Items {
		xrd, err := serving.InService(ctx, r.cache, &list.Items[i])
		if err != nil {
			return nil, err
		}
		if xrd.EffectiveScope() != v1.ScopeNamespaced {
			xrds = append(xrds, xrd)
		}
	}
	slices.SortFunc(xrds, func(a, b *v1.CompositeResourceDefinition) int { return strings.Compare(a.Name, b.Name) })
	return xrds, nil
}

// Definition returns an XRD with its schema, which is costly to derive.
func (r *Registry) Definition(definition *v1.CompositeResourceDefinition) (*loop.Definition, error) {
	found, _ := r.definitions.Get(definition.UID)
	if def, ok := found.(*loop.Definition); ok && def.Generation == definition.Generation {
		return def, nil
	}
	structural, err := xrd.Structural(definition)
	if err != nil {
		return nil, err
	}
	def := &loop.Definition{CompositeResourceDefinition: definition, Schema: structural}
	r.definitions.Add(definition.UID, def)
	return def, nil
}

// Ancestry returns the scopes of a composite, and of every claim and composite
// above it.
//
// It follows claimRef and the controller reference, which the engine sets, and
// never a label. It follows both, so a link that a patch lets a claim's author
// write can only add policies.
func (r *Registry) Ancestry(ctx context.Context, reads *loop.Reads, composite *unstructured.Unstructured) ([]Scope, error) {
	var scopes []Scope
	seen := map[types.UID]bool{}
	for todo := []*unstructured.Unstructured{composite}; len(todo) > 0; todo = todo[1:] {
		o := todo[0]
		if o == nil || seen[o.GetUID()] {
			continue
		}
		seen[o.GetUID()] = true
		scopes = append(scopes, Scope{o.GroupVersionKind().GroupKind(), o.GetNamespace()})

		parent, err := r.parentOf(ctx, reads, o)
		if err != nil {
			return nil, err
		}
		scope, claim, err := r.claimOf(ctx, reads, o)
		if err != nil {
			return nil, err
		}
		if scope.Namespace != "" {
			scopes = append(scopes, scope)
		}
		todo = append(todo, parent, claim)
	}
	return scopes, nil
}

// parentOf returns the composite that controls an object, or nil.
func (r *Registry) parentOf(ctx context.Context, reads *loop.Reads, o *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	owner := metav1.GetControllerOfNoCopy(o)
	if owner == nil {
		return nil, nil
	}
	xrd, err := r.XRD(ctx, schema.FromAPIVersionAndKind(owner.APIVersion, owner.Kind).GroupKind())
	if xrd == nil || xrd.Spec.Names.Kind != owner.Kind {
		return nil, err
	}
	key := types.NamespacedName{Name: owner.Name}
	if xrd.EffectiveScope() == v1.ScopeNamespaced {
		key.Namespace = o.GetNamespace()
	}
	parent, _, err := reads.Get(loop.Composites(xrd), key)
	if err == nil && (parent == nil || parent.UID != owner.UID) {
		err = errors.New("it does not exist")
	}
	if err != nil {
		return nil, errors.Wrapf(err, "cannot read the owner %s %s, to tell which ClaimPolicies hold", owner.Kind, owner.Name)
	}
	return parent.Decode(), nil
}

// formerScope returns that of the claim which released a composite, if one did.
func (r *Registry) formerScope(ctx context.Context, o *unstructured.Unstructured) (Scope, error) {
	xrd, err := r.XRD(ctx, o.GroupVersionKind().GroupKind())
	if xrd == nil {
		return Scope{}, err
	}
	ref, _ := object.RefAt(class.WithFormerClaim(o.Object, xrd.ClaimGVK()), "spec", object.FieldClaimRef)
	return Scope{ref.GVK().GroupKind(), ref.Namespace}, nil
}

// claimOf returns the scope of a composite's claim, and the claim if it exists.
func (r *Registry) claimOf(ctx context.Context, reads *loop.Reads, o *unstructured.Unstructured) (Scope, *unstructured.Unstructured, error) {
	ref, bound := object.RefAt(o.Object, "spec", object.FieldClaimRef)
	if o.GetNamespace() != "" {
		return Scope{}, nil, nil
	}
	if !bound {
		scope, err := r.formerScope(ctx, o)
		return scope, nil, err
	}
	scope := Scope{ref.GVK().GroupKind(), ref.Namespace}
	xrd, err := r.XRD(ctx, scope.Kind)
	if xrd == nil || !xrd.OffersClaim() {
		return scope, nil, err
	}
	claim, _, err := reads.Get(loop.Claims(xrd), ref.Key())
	if claim == nil {
		return scope, nil, errors.Wrapf(err, "cannot read %s, to tell which ClaimPolicies hold", ref)
	}
	return scope, claim.Decode(), nil
}
