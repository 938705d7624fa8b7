// Package broker serves XRDs as an Open Service Broker.
package broker

import (
	"context"

	ctrl "sigs.k8s.io/controller-runtime"

	"github.com/tenon-dev/tenon/internal/live"
)

// Options configure the listener.
type Options struct{}

// Setup adds the listener to the manager.
func Setup(context.Context, ctrl.Manager, *live.Hub, Options) error { return nil }
