package controller

import (
	"context"
	"sync"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	v1 "github.com/tenon-dev/tenon/apis/apiextensions/v1"
	catalog "github.com/tenon-dev/tenon/apis/catalog/v1alpha1"
	tenon "github.com/tenon-dev/tenon/apis/tenon/v1alpha1"
	"github.com/tenon-dev/tenon/internal/controller/usage"
	"github.com/tenon-dev/tenon/internal/runtime/cache"
	"github.com/tenon-dev/tenon/internal/runtime/secretcache"
)

// warmth watches, on a standby too, the kinds whose controllers start only on
// the first shard's leader.
type warmth struct{ hub *cache.Manager }

func (warmth) NeedLeaderElection() bool { return false }

func (w warmth) Start(ctx context.Context) error {
	// What the passes over a kind read is watched only while it has objects.
	reads := map[schema.GroupVersionKind][]cache.Query{
		catalog.BrokerGVK: {{GVK: catalog.ServiceClassGVK}, {GVK: catalog.ServicePlanGVK}},
		catalog.BindingGVK: {
			secretcache.OfBindings(corev1.SchemeGroupVersion.WithKind("Secret")),
			secretcache.OfBindings(corev1.SchemeGroupVersion.WithKind("Service")),
			secretcache.OfBindings(discoveryv1.SchemeGroupVersion.WithKind("EndpointSlice")),
		},
	}
	kinds := []schema.GroupVersionKind{v1.CompositionGVK, tenon.ClaimPolicyGVK, catalog.BrokerGVK, catalog.InstanceGVK, catalog.BindingGVK}
	var keeping sync.WaitGroup
	for _, gvk := range append(kinds, usage.Kinds...) {
		keeping.Go(func() { w.keep(ctx, cache.Query{GVK: gvk}, reads[gvk]) })
	}
	keeping.Wait()
	return nil
}

// keep watches a query until ctx ends, and the others while it has objects.
func (w warmth) keep(ctx context.Context, q cache.Query, others []cache.Query) {
	changed := make(chan struct{}, 1)
	notify := func() {
		select {
		case changed <- struct{}{}:
		default:
		}
	}
	store, release := w.hub.Subscribe(q, &cache.Handler{Changed: func(_, _ *cache.Object) { notify() }, StateChanged: notify})
	defer release()
	var releases []func()
	for {
		switch needed := ctx.Err() == nil && store.Len() > 0; {
		case needed && releases == nil:
			for _, other := range others {
				_, release := w.hub.Subscribe(other, &cache.Handler{Changed: func(_, _ *cache.Object) {}, StateChanged: func() {}})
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
