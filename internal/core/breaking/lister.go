package breaking

import (
	"cmp"
	"context"

	"github.com/pkg/errors"
	extv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

const pageSize = 500

// A Lister lists the stored objects of a resource, in all namespaces.
type Lister func(
	context.Context, schema.GroupVersionResource, metav1.ListOptions,
) (*unstructured.UnstructuredList, error)

// Each visits a CRD's objects, read page by page at one version.
func (list Lister) Each(
	ctx context.Context, crd *extv1.CustomResourceDefinition, version string, visit func(*unstructured.Unstructured) error,
) error {
	resource := schema.GroupVersionResource{Group: crd.Spec.Group, Version: version, Resource: crd.Spec.Names.Plural}
	for options := (metav1.ListOptions{Limit: pageSize}); ; {
		page, err := list(ctx, resource, options)
		for i := 0; err == nil && i < len(page.Items); i++ {
			err = cmp.Or(ctx.Err(), visit(&page.Items[i]))
		}
		if err != nil || page.GetContinue() == "" {
			return errors.Wrapf(err, "cannot go through the objects of CRD %s", crd.Name)
		}
		options.Continue = page.GetContinue()
	}
}
