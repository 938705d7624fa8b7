// Package catalog orders services from Open Service Brokers.
package catalog

import (
	"context"

	ctrl "sigs.k8s.io/controller-runtime"

	"github.com/tenon-dev/tenon/internal/live"
)

// Setup adds the controllers to the manager.
func Setup(context.Context, ctrl.Manager, *live.Hub) error { return nil }
