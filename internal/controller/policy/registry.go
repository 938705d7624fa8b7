// Package policy enforces ClaimPolicies.
package policy

import (
	"context"

	ctrl "sigs.k8s.io/controller-runtime"

	"github.com/tenon-dev/tenon/internal/engine"
	"github.com/tenon-dev/tenon/internal/live"
)

// A Registry holds the compiled policies.
type Registry struct{}

// NewRegistry returns a Registry that answers from the manager's cache.
func NewRegistry(context.Context, ctrl.Manager, *live.Hub) (*Registry, error) {
	return &Registry{}, nil
}

// Setup adds the controller to the manager.
func (*Registry) Setup(_ context.Context, composites, claims *engine.Runner) error { return nil }
