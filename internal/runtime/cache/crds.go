package cache

import (
	"context"

	"github.com/pkg/errors"
	extv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/tenon-dev/tenon/apis/apiextensions/v1"
	"github.com/tenon-dev/tenon/internal/core/serving"
)

const byKind = "acceptedKind"

// IndexCRDs prepares controller-runtime's cache for FindCRD.
func IndexCRDs(ctx context.Context, cached client.FieldIndexer) error {
	err := cached.IndexField(ctx, &extv1.CustomResourceDefinition{}, byKind, func(o client.Object) []string {
		crd, _ := o.(*extv1.CustomResourceDefinition)
		return []string{AcceptedKind(crd).String()}
	})
	return errors.Wrap(err, "cannot index CRDs")
}

// FindCRD returns the CRD that the API server has accepted for a kind, or nil. Do not change it.
func FindCRD(
	ctx context.Context, cached client.Reader, kind schema.GroupKind,
) (*extv1.CustomResourceDefinition, error) {
	var crds extv1.CustomResourceDefinitionList
	err := cached.List(ctx, &crds, client.MatchingFields{byKind: kind.String()}, client.UnsafeDisableDeepCopy)
	if err != nil || len(crds.Items) == 0 {
		return nil, errors.Wrapf(err, "cannot find the CRD of %s", kind)
	}
	return &crds.Items[0], nil
}

// AcceptedKind returns the kind that a CRD serves. It has no name if another CRD took that first.
func AcceptedKind(crd *extv1.CustomResourceDefinition) schema.GroupKind {
	return schema.GroupKind{Group: crd.Spec.Group, Kind: crd.Status.AcceptedNames.Kind}
}

// CRDReader reads CRDs through a controller-runtime client or cache.
func CRDReader(from client.Reader, options ...client.GetOption) serving.Reader {
	return func(ctx context.Context, name string, into *extv1.CustomResourceDefinition) error {
		return from.Get(ctx, client.ObjectKey{Name: name}, into, options...)
	}
}

// InService is serving.InService, from controller-runtime's cache.
func InService(
	ctx context.Context, cached client.Reader, def *v1.CompositeResourceDefinition,
) (*v1.CompositeResourceDefinition, error) {
	return serving.InService(ctx, CRDReader(cached, client.UnsafeDisableDeepCopy), def)
}
