// Package controllers orders services from Open Service Brokers.
package controllers

import (
	"context"
	"sync"

	"k8s.io/apimachinery/pkg/runtime/schema"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/tenon-dev/tenon/apis/catalog/v1alpha1"
	"github.com/tenon-dev/tenon/internal/catalog/controllers/binding"
	"github.com/tenon-dev/tenon/internal/catalog/controllers/broker"
	"github.com/tenon-dev/tenon/internal/catalog/controllers/dial"
	"github.com/tenon-dev/tenon/internal/catalog/controllers/instance"
	"github.com/tenon-dev/tenon/internal/catalog/controllers/lifecycle"
	"github.com/tenon-dev/tenon/internal/runtime/cache"
	"github.com/tenon-dev/tenon/internal/runtime/loop"
)

// Setup adds the controllers to the manager. Until there is a Broker, Instance
// or Binding, they watch those three kinds and nothing else.
func Setup(_ context.Context, mgr ctrl.Manager, hub *cache.Manager) error {
	dialer := dial.New(mgr.GetAPIReader())
	events := mgr.GetEventRecorder("tenon")
	var instances, bindings lifecycle.Needs
	controllers := map[schema.GroupVersionKind]func(*loop.Loop) loop.Reconciler{
		v1alpha1.BrokerGVK:   func(l *loop.Loop) loop.Reconciler { return broker.New(l, dialer, &instances) },
		v1alpha1.InstanceGVK: func(l *loop.Loop) loop.Reconciler { return instance.New(l, dialer, events, &instances, &bindings) },
		v1alpha1.BindingGVK:  func(l *loop.Loop) loop.Reconciler { return binding.New(l, dialer, events, &bindings) },
	}
	return mgr.Add(manager.RunnableFunc(func(ctx context.Context) error {
		var loops sync.WaitGroup
		for kind, build := range controllers {
			log := mgr.GetLogger().WithName("catalog").WithValues("kind", kind.GroupKind().String())
			loops.Go(func() { loop.Run(ctx, hub, cache.Query{GVK: kind}, log, build) })
		}
		loops.Wait()
		return nil
	}))
}
