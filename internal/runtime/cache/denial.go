package cache

import (
	"slices"
	"strings"
	"sync/atomic"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/tenon-dev/tenon/internal/core/cluster"
	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/core/rbac/rule"
)

// A grantWait is shared by all who were denied one permission on a store.
type grantWait struct {
	granted atomic.Bool
	// lastDenied is a Unix time.
	lastDenied atomic.Int64
}

// denialOf returns nil if err is no denial.
func (s *Store) denialOf(err error) (*cluster.Denial, rule.Request) {
	request, denied := rule.Denied(err)
	if !denied {
		return nil, request
	}
	needed := rule.Set{request.Permission: true}
	switch selector, _, _ := strings.Cut(s.query.Labels, ","); {
	case selector == object.LabelComposite:
		needed.Add(request.GroupResource, rule.Compose...)
	case s.Kind().Composes && s.query.Index != cluster.NoIndex:
		// These are the claims or composites of a controller.
		plural, _, _ := strings.Cut(request.Resource, "/")
		needed.Add(schema.GroupResource{Group: request.Group, Resource: plural}, rule.Manage...)
		needed.Add(schema.GroupResource{Group: request.Group, Resource: plural + "/status"}, "update", "patch")
	case slices.Contains(rule.Read, request.Verb):
		needed.Add(request.GroupResource, rule.Read...)
	}
	return &cluster.Denial{Permission: request.Permission, Needed: needed, Cause: err}, request
}
