package cache

import (
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/types"

	"github.com/tenon-dev/tenon/internal/core/cluster"
)

func TestOfTenantFollowsChanges(t *testing.T) {
	s := newStore()
	put := func(name, tenant string) {
		key := types.NamespacedName{Name: name}
		s.set(key, &cluster.Object{Key: key, Tenant: tenant})
	}
	expect := func(tenant string, want ...string) {
		t.Helper()
		var got []string
		for _, o := range s.OfTenant(tenant) {
			got = append(got, o.Key.Name)
		}
		slices.Sort(got)
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%s (-want +got):\n%s", tenant, diff)
		}
	}
	put("a", "shop")
	put("b", "shop")
	expect("shop", "a", "b")
	put("a", "bank")
	put("c", "bank")
	s.set(types.NamespacedName{Name: "b"}, nil)
	expect("shop")
	expect("bank", "a", "c")
}
