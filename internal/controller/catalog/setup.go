// Package catalog orders services from Open Service Brokers.
package catalog

import (
	"context"
	"sync"

	"k8s.io/apimachinery/pkg/runtime/schema"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/tenon-dev/tenon/apis/catalog/v1alpha1"
	"github.com/tenon-dev/tenon/internal/controller/catalog/binding"
	"github.com/tenon-dev/tenon/internal/controller/catalog/broker"
	"github.com/tenon-dev/tenon/internal/controller/catalog/dial"
	"github.com/tenon-dev/tenon/internal/controller/catalog/instance"
	"github.com/tenon-dev/tenon/internal/controller/catalog/lifecycle"
	"github.com/tenon-dev/tenon/internal/engine"
	"github.com/tenon-dev/tenon/internal/live"
)

// Setup adds the controllers to the manager. Until there is a Broker, Instance
// or Binding, they watch those three kinds and nothing else.
func Setup(_ context.Context, mgr ctrl.Manager, hub *live.Hub) error {
	dialer := dial.New(mgr.GetAPIReader())
	events := mgr.GetEventRecorder("tenon")
	var instances, bindings lifecycle.Needs
	controllers := map[schema.GroupVersionKind]func(*engine.Loop) engine.Reconciler{
		v1alpha1.BrokerGVK:   func(l *engine.Loop) engine.Reconciler { return broker.New(l, dialer, &instances) },
		v1alpha1.InstanceGVK: func(l *engine.Loop) engine.Reconciler { return instance.New(l, dialer, events, &instances, &bindings) },
		v1alpha1.BindingGVK:  func(l *engine.Loop) engine.Reconciler { return binding.New(l, dialer, events, &bindings) },
	}
	return mgr.Add(manager.RunnableFunc(func(ctx context.Context) error {
		var loops sync.WaitGroup
		for kind, build := range controllers {
			log := mgr.GetLogger().WithName("catalog").WithValues("kind", kind.GroupKind().String())
			loops.Go(func() { engine.Run(ctx, hub, live.Query{GVK: kind}, log, build) })
		}
		loops.Wait()
		return nil
	}))
}
