package account

import (
	"context"
	"strings"
	"time"

	"github.com/go-logr/logr"
	"github.com/pkg/errors"
	extv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/metadata/metadatainformer"
	"k8s.io/client-go/tools/cache"
)

// AnnotationUngranted on a CRD keeps GrantProviders from it.
const AnnotationUngranted = "test.tenon.dev/ungranted"

// GrantProviders does what installing a provider would, until ctx ends: each
// CRD that is neither the engine's nor an XRD's gets a role for the engine.
func (a *Accounts) GrantProviders(ctx context.Context) error {
	client, err := metadata.NewForConfig(a.config)
	if err != nil {
		return errors.Wrap(err, "cannot create a metadata client")
	}
	crds := extv1.SchemeGroupVersion.WithResource("customresourcedefinitions")
	informer := metadatainformer.NewFilteredMetadataInformer(client, crds, "", 0, nil, nil).Informer()
	if _, err := informer.AddEventHandler(cache.ResourceEventHandlerFuncs{AddFunc: func(obj any) {
		crd, ok := obj.(*metav1.PartialObjectMetadata)
		if !ok || !belongsToProvider(crd) {
			return
		}
		// It gives up only with ctx, so that it outlasts a server that is down.
		_ = wait.PollUntilContextCancel(ctx, 200*time.Millisecond, true, func(ctx context.Context) (bool, error) {
			return a.writeRole(ctx, "test:provider:"+crd.Name, crd.Name) == nil, nil
		})
	}}); err != nil {
		return errors.Wrap(err, "cannot watch CRDs")
	}
	informer.RunWithContext(logr.NewContext(ctx, logr.Discard()))
	return nil
}

func belongsToProvider(crd *metav1.PartialObjectMetadata) bool {
	for _, group := range []string{
		".apiextensions.crossplane.io", ".pkg.crossplane.io", ".protection.crossplane.io", ".tenon.dev",
	} {
		if strings.HasSuffix(crd.Name, group) {
			return false
		}
	}
	return metav1.GetControllerOf(crd) == nil && crd.Annotations["tenon.dev/definition"] == "" &&
		crd.Annotations[AnnotationUngranted] == ""
}
