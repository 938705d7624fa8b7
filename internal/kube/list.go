package kube

import (
	"context"
	"encoding/json"
	"strings"

	"github.com/pkg/errors"
	extv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/client-go/tools/pager"
)

// CRDs is the resource of CustomResourceDefinitions.
var CRDs = extv1.SchemeGroupVersion.WithResource("customresourcedefinitions")

// A Query selects objects to list. A resource that the server does not have has no
// objects, and is not an error.
type Query struct {
	Resource schema.GroupVersionResource
	// Namespace is empty for all namespaces, and for a cluster-scoped kind.
	Namespace string
	// Labels and Fields are selectors.
	Labels, Fields string
	// Paged reads 500 objects at a time, for kinds that may be very numerous.
	// Without it a list is a single request.
	Paged bool
}

// ByName returns a query for the objects of one name. Unlike a get, it needs only
// the permission that an informer has, and it can search all namespaces.
func ByName(resource schema.GroupVersionResource, name string) Query {
	return Query{Resource: resource, Fields: fields.OneTermEqualSelector(metav1.ObjectNameField, name).String()}
}

// Each calls visit with each object that the query selects, and stops at the first error.
func (c *Client) Each(ctx context.Context, q Query, visit func(*unstructured.Unstructured) error) error {
	return each(ctx, q, visit, func(ctx context.Context, o metav1.ListOptions) (runtime.Object, error) {
		return c.page(ctx, q, o)
	})
}

// List returns the objects that the query selects.
func (c *Client) List(ctx context.Context, q Query) ([]*unstructured.Unstructured, error) {
	var all []*unstructured.Unstructured
	err := c.Each(ctx, q, appendTo(&all))
	return all, err
}

// ListAs is List for a kind that has a Go type.
func ListAs[T any](ctx context.Context, c *Client, q Query) ([]*T, error) {
	var all []*T
	err := c.Each(ctx, q, func(u *unstructured.Unstructured) error {
		typed := new(T)
		encoded, err := u.MarshalJSON()
		if err == nil {
			err = json.Unmarshal(encoded, typed)
		}
		all = append(all, typed)
		return errors.Wrapf(err, "%s is malformed", u.GetName())
	})
	return all, err
}

// ListMetadata is List for when metadata is enough. The server then sends neither
// a CRD's schema nor a Secret's values.
func (c *Client) ListMetadata(ctx context.Context, q Query) ([]*metav1.PartialObjectMetadata, error) {
	var all []*metav1.PartialObjectMetadata
	err := each(ctx, q, appendTo(&all), func(ctx context.Context, o metav1.ListOptions) (runtime.Object, error) {
		return c.Metadata.Resource(q.Resource).Namespace(q.Namespace).List(ctx, o)
	})
	return all, err
}

func appendTo[T any](all *[]T) func(T) error {
	return func(item T) error {
		*all = append(*all, item)
		return nil
	}
}

func each[T runtime.Object](ctx context.Context, q Query, visit func(T) error, page pager.ListPageFunc) error {
	pages := pager.New(page)
	if !q.Paged {
		pages.PageSize = 0
	}
	options := metav1.ListOptions{LabelSelector: q.Labels, FieldSelector: q.Fields}
	err := pages.EachListItem(ctx, options, func(o runtime.Object) error {
		item, _ := o.(T)
		return visit(item)
	})
	if apierrors.IsNotFound(err) {
		return nil
	}
	return errors.Wrapf(err, "cannot list %s", q.Resource.GroupResource())
}

// page decodes a list once. The dynamic client would decode each item three times.
func (c *Client) page(ctx context.Context, q Query, o metav1.ListOptions) (*unstructured.UnstructuredList, error) {
	prefix := "/apis"
	if q.Resource.Group == "" {
		prefix = "/api"
	}
	result := c.REST.Get().AbsPath(prefix, q.Resource.GroupVersion().String()).
		NamespaceIfScoped(q.Namespace, q.Namespace != "").Resource(q.Resource.Resource).
		SpecificallyVersionedParams(&o, metav1.ParameterCodec, metav1.SchemeGroupVersion).
		SetHeader("Accept", runtime.ContentTypeJSON).Do(ctx)
	if err := result.Error(); err != nil {
		return nil, err
	}
	var page struct {
		metav1.TypeMeta `json:",inline"`
		Metadata        metav1.ListMeta  `json:"metadata"`
		Items           []map[string]any `json:"items"`
	}
	data, _ := result.Raw() // Its error is the one checked above.
	if err := utiljson.Unmarshal(data, &page); err != nil {
		return nil, err
	}
	list := &unstructured.UnstructuredList{}
	list.SetContinue(page.Metadata.Continue)
	for _, item := range page.Items {
		// The items of a built-in kind do not state their type.
		if item["kind"] == nil {
			item["apiVersion"], item["kind"] = page.APIVersion, strings.TrimSuffix(page.Kind, "List")
		}
		list.Items = append(list.Items, unstructured.Unstructured{Object: item})
	}
	return list, nil
}
