package cache

import (
	"context"
	"encoding/json"

	"github.com/pkg/errors"
	extv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	toolscache "k8s.io/client-go/tools/cache"
	crcache "sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/tenon-dev/tenon/apis/apiextensions/v1"
	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/core/serving"
)

const byKind = "acceptedKind"

// OnChange calls changed for each event about a kind in controller-runtime's cache, with
// a nil before or after for an object that came or went.
func OnChange[T client.Object](ctx context.Context, c crcache.Informers, kind T, changed func(before, after T)) error {
	informer, err := c.GetInformer(ctx, kind)
	if err != nil {
		return errors.Wrapf(err, "cannot watch %T", kind)
	}
	notify := func(oldObj, newObj any) {
		if tombstone, ok := oldObj.(toolscache.DeletedFinalStateUnknown); ok {
			oldObj = tombstone.Obj
		}
		before, existed := oldObj.(T)
		if after, exists := newObj.(T); existed || exists {
			changed(before, after)
		}
	}
	_, err = informer.AddEventHandler(toolscache.ResourceEventHandlerFuncs{
		AddFunc: func(obj any) { notify(nil, obj) }, UpdateFunc: notify, DeleteFunc: func(obj any) { notify(obj, nil) },
	})
	return errors.Wrapf(err, "cannot watch %T", kind)
}

// FindCRD returns the CRD that the API server has accepted for a kind, or nil. Do not change it.
func FindCRD(ctx context.Context, c client.Reader, kind schema.GroupKind) (*extv1.CustomResourceDefinition, error) {
	var crds extv1.CustomResourceDefinitionList
	err := c.List(ctx, &crds, client.MatchingFields{byKind: kind.String()}, client.UnsafeDisableDeepCopy)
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

// annotationNameLimits is only ever on a cache's copy of a CRD.
const annotationNameLimits = object.TenonPrefix + "name-limits"

// KeepNameLimits notes on a CRD what its schemas say of names, so that a cache can drop them.
func KeepNameLimits(crd *extv1.CustomResourceDefinition) {
	if limits := nameLimits(crd); len(limits) > 0 {
		note, _ := json.Marshal(limits) //nolint:errchkjson // Texts and numbers always encode.
		metav1.SetMetaDataAnnotation(&crd.ObjectMeta, annotationNameLimits, string(note))
	}
}

// nameLimits returns the limits of the versions that have any.
func nameLimits(crd *extv1.CustomResourceDefinition) map[string]object.NameLimits {
	limits := map[string]object.NameLimits{}
	_ = json.Unmarshal([]byte(crd.Annotations[annotationNameLimits]), &limits) // Most CRDs have no note.
	for _, v := range crd.Spec.Versions {
		if l := object.NameLimitsOf(v.Schema); l != (object.NameLimits{}) {
			limits[v.Name] = l
		}
	}
	return limits
}
