package controller

import (
	"context"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	v1 "github.com/tenon-dev/tenon/apis/apiextensions/v1"
	catalog "github.com/tenon-dev/tenon/apis/catalog/v1alpha1"
	tenon "github.com/tenon-dev/tenon/apis/tenon/v1alpha1"
	"github.com/tenon-dev/tenon/internal/controller/operation"
	"github.com/tenon-dev/tenon/internal/controller/packages"
	"github.com/tenon-dev/tenon/internal/controller/usage"
	"github.com/tenon-dev/tenon/internal/core/cluster"
	"github.com/tenon-dev/tenon/internal/core/connection"
	"github.com/tenon-dev/tenon/internal/runtime/cache"
)

// A preloader watches the kinds whose controllers run only on the first shard's leader. It
// runs on a standby too, which then need not list them after a failover.
type preloader struct{ watches *cache.Manager }

func (preloader) NeedLeaderElection() bool { return false }

func (p preloader) Start(ctx context.Context) error {
	// What the passes over a kind read is watched only while it has objects.
	reads := map[schema.GroupVersionKind][]cluster.Query{
		catalog.BrokerGVK: {{GVK: catalog.ServiceClassGVK}, {GVK: catalog.ServicePlanGVK}},
		catalog.BindingGVK: {
			connection.OfBindings(corev1.SchemeGroupVersion.WithKind("Secret")),
			connection.OfBindings(corev1.SchemeGroupVersion.WithKind("Service")),
			connection.OfBindings(discoveryv1.SchemeGroupVersion.WithKind("EndpointSlice")),
		},
	}
	kinds := []schema.GroupVersionKind{
		v1.CompositionGVK, tenon.ClaimPolicyGVK, catalog.BrokerGVK, catalog.BindingGVK,
	}
	var keeping sync.WaitGroup
	for _, gvk := range slices.Concat(kinds, usage.Kinds, packages.Kinds()) {
		keeping.Go(func() { p.keep(ctx, cluster.Query{GVK: gvk}, reads[gvk]) })
	}
	for _, q := range operation.Queries {
		keeping.Go(func() { p.keep(ctx, q, nil) })
	}
	keeping.Wait()
	return nil
}

// keep watches a query until ctx ends, and the others while it has objects.
func (p preloader) keep(ctx context.Context, q cluster.Query, others []cluster.Query) {
	store, changed, release := p.watches.Notify(q)
	defer release()
	var releases []func()
	for {
		switch needed := ctx.Err() == nil && store.Len() > 0; {
		case needed && releases == nil:
			for _, other := range others {
				_, _, release := p.watches.Notify(other)
				releases = append(releases, release)
			}
		case !needed:
			for _, release := range releases {
				release()
			}
			releases = nil
		}
		if ctx.Err() != nil {
			return
		}
		select {
		case <-changed:
		case <-ctx.Done():
		}
	}
}
