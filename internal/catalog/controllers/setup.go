// Package controllers starts the controllers that order services from Open Service Brokers. There
// is one package for each kind: broker, instance and binding. Package base has what they share.
package controllers

import (
	"k8s.io/apimachinery/pkg/runtime/schema"
	ctrl "sigs.k8s.io/controller-runtime"

	"github.com/tenon-dev/tenon/apis/catalog/v1alpha1"
	"github.com/tenon-dev/tenon/internal/catalog/controllers/base"
	"github.com/tenon-dev/tenon/internal/catalog/controllers/binding"
	"github.com/tenon-dev/tenon/internal/catalog/controllers/broker"
	"github.com/tenon-dev/tenon/internal/catalog/controllers/brokerpool"
	"github.com/tenon-dev/tenon/internal/catalog/controllers/instance"
	"github.com/tenon-dev/tenon/internal/core/cluster"
	"github.com/tenon-dev/tenon/internal/runtime/cache"
	"github.com/tenon-dev/tenon/internal/runtime/loop"
	"github.com/tenon-dev/tenon/internal/runtime/status"
)

// Setup adds the controllers to the manager. Until there is a Broker, Instance
// or Binding, they watch those three kinds and nothing else.
func Setup(mgr ctrl.Manager, watches *cache.Manager) error {
	shared := &base.Shared{
		Pool: brokerpool.New(), APIReader: mgr.GetAPIReader(), Reporter: status.NewReporter(mgr, watches),
	}
	controllers := map[schema.GroupVersionKind]func(*base.Controller) loop.Reconciler{
		v1alpha1.BrokerGVK:   broker.New,
		v1alpha1.InstanceGVK: instance.New,
		v1alpha1.BindingGVK:  binding.New,
	}
	for kind, newReconciler := range controllers {
		log := mgr.GetLogger().WithName("catalog").WithValues("kind", kind.GroupKind().String())
		build := func(l *loop.Loop) loop.Reconciler {
			return newReconciler(&base.Controller{Shared: shared, Loop: l, Kind: kind.Kind})
		}
		if err := loop.AddWithStandby(mgr, watches, cluster.Query{GVK: kind}, log, build); err != nil {
			return err
		}
	}
	return nil
}
