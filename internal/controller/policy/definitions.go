package policy

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/tenon-dev/tenon/apis/apiextensions/v1"
	"github.com/tenon-dev/tenon/internal/runtime/cache"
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
		return cmp.Or(a.CreationTimestamp.Compare(b.CreationTimestamp.Time), strings.Compare(a.Name, b.Name))
	})
	return cache.InService(ctx, r.cache, &first)
}

// XRDs returns every definition in service. They are shared: do not change them.
func (r *Registry) XRDs(ctx context.Context) ([]*v1.CompositeResourceDefinition, error) {
	var list v1.CompositeResourceDefinitionList
	err := r.cache.List(ctx, &list, client.UnsafeDisableDeepCopy)
	xrds := make([]*v1.CompositeResourceDefinition, len(list.Items))
	for i := 0; i < len(xrds) && err == nil; i++ {
		xrds[i], err = cache.InService(ctx, r.cache, &list.Items[i])
	}
	return xrds, errors.Wrap(err, "cannot list XRDs")
}
