package controller

import (
	"context"

	"k8s.io/apimachinery/pkg/runtime/schema"

	v1 "github.com/tenon-dev/tenon/apis/apiextensions/v1"
	catalog "github.com/tenon-dev/tenon/apis/catalog/v1alpha1"
	tenon "github.com/tenon-dev/tenon/apis/tenon/v1alpha1"
	"github.com/tenon-dev/tenon/internal/controller/usage"
	"github.com/tenon-dev/tenon/internal/live"
)

// warmth watches, on a standby too, the kinds whose controllers start only on
// the first shard's leader.
type warmth struct{ hub *live.Hub }

func (warmth) NeedLeaderElection() bool { return false }

func (w warmth) Start(ctx context.Context) error {
	kinds := []schema.GroupVersionKind{v1.CompositionGVK, tenon.ClaimPolicyGVK, catalog.BrokerGVK, catalog.InstanceGVK, catalog.BindingGVK}
	for _, gvk := range append(kinds, usage.Kinds...) {
		_, release := w.hub.Subscribe(live.Query{GVK: gvk}, &live.Handler{Changed: func(_, _ *live.Object) {}, StateChanged: func() {}})
		context.AfterFunc(ctx, release)
	}
	return nil
}
