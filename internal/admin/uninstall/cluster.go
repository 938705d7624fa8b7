package uninstall

import (
	"context"

	"github.com/pkg/errors"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/pager"
)

// A Cluster is where Tenon is to be uninstalled.
type Cluster struct {
	// EngineRuns vouches for an engine that runs without a Lease.
	EngineRuns bool

	config    *rest.Config
	client    dynamic.Interface
	metadata  metadata.Interface
	discovery discovery.DiscoveryInterface
}

// Connect makes no request.
func Connect(cfg *rest.Config) (*Cluster, error) {
	c := &Cluster{config: rest.CopyConfig(cfg)}
	c.config.WarningHandler = rest.NoWarnings{} // Deprecated kinds have to go too.
	var err error
	if c.client, err = dynamic.NewForConfig(c.config); err != nil {
		return nil, errors.Wrap(err, "cannot create a client")
	}
	if c.metadata, err = metadata.NewForConfig(c.config); err != nil {
		return nil, errors.Wrap(err, "cannot create a client")
	}
	c.discovery, err = discovery.NewDiscoveryClientForConfig(c.config)
	return c, errors.Wrap(err, "cannot create a client")
}

// list returns whole objects.
func (c *Cluster) list(ctx context.Context, q query) ([]*unstructured.Unstructured, error) {
	return collect[*unstructured.Unstructured](ctx, q, func(ctx context.Context, o metav1.ListOptions) (runtime.Object, error) {
		return c.client.Resource(q.resource).List(ctx, o)
	})
}

// listMetadata spares reading schemas and Secrets' values.
func (c *Cluster) listMetadata(ctx context.Context, q query) ([]*metav1.PartialObjectMetadata, error) {
	return collect[*metav1.PartialObjectMetadata](ctx, q, func(ctx context.Context, o metav1.ListOptions) (runtime.Object, error) {
		return c.metadata.Resource(q.resource).List(ctx, o)
	})
}

// collect reads every page. A kind that is not served has no objects.
func collect[T metav1.Object](ctx context.Context, q query, page pager.ListPageFunc) ([]T, error) {
	var all []T
	err := pager.New(page).EachListItemWithAlloc(ctx, metav1.ListOptions{LabelSelector: q.labels, FieldSelector: q.fields}, func(o runtime.Object) error {
		item, _ := o.(T)
		item.SetManagedFields(nil)
		all = append(all, item)
		return nil
	})
	if apierrors.IsNotFound(err) {
		return nil, nil
	}
	return all, errors.Wrapf(err, "cannot list %s", q.resource.GroupResource())
}
