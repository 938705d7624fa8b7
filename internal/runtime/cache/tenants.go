package cache

import (
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"github.com/tenon-dev/tenon/internal/core/cluster"
)

// A tenantIndex holds a store's objects by their Tenant. It is nil until it is first read, which most never are.
type tenantIndex map[string]map[types.NamespacedName]*cluster.Object

// replace takes nil for an object that comes or goes.
func (x tenantIndex) replace(before, after *cluster.Object) {
	if x == nil {
		return
	}
	if before != nil {
		if delete(x[before.Tenant], before.Key); len(x[before.Tenant]) == 0 {
			delete(x, before.Tenant)
		}
	}
	if after != nil {
		if x[after.Tenant] == nil {
			x[after.Tenant] = map[types.NamespacedName]*cluster.Object{}
		}
		x[after.Tenant][after.Key] = after
	}
}

// OfTenant returns the objects whose Tenant is a namespace, in no order.
func (s *Store) OfTenant(namespace string) []*cluster.Object {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.tenants == nil {
		s.tenants = tenantIndex{}
		for _, o := range s.objects {
			s.tenants.replace(nil, o)
		}
	}
	return slices.Collect(maps.Values(s.tenants[namespace]))
}
