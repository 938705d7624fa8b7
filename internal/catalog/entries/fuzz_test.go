package entries

import (
	"encoding/json"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/tenon-dev/tenon/apis/catalog/v1alpha1"
	"github.com/tenon-dev/tenon/internal/catalog/osb"
)

// FuzzCatalog checks that a catalog is refused with the place of the fault, or
// else gives each plan an object with a valid name and a class.
func FuzzCatalog(f *testing.F) {
	f.Add([]byte(`{"services": [{"id": "a/b", "name": "db", "metadata": {"a": 1}, "plans": [{"id": "1", "name": "s", "free": false}, {"id": "2", "name": "l"}]}]}`), "spec.free=true")
	f.Add([]byte(`{"services": [{"id": "a", "name": "a", "plans": [{"id": "1", "name": "s"}]}, {"id": "b", "name": "b", "plans": [{"id": "1", "name": "s"}]}]}`), "")
	f.Add([]byte(`{"services": [{"id": "a", "name": "a"}, {"id": "a"}]}`), "name notin (a)")
	f.Add([]byte(`{}`), "size>1")
	f.Fuzz(func(t *testing.T, body []byte, selector string) {
		r, err := ParseRestrictions(&v1alpha1.CatalogRestrictions{ServicePlan: []string{selector}})
		if err != nil && !strings.HasPrefix(err.Error(), "spec.catalogRestrictions.servicePlan[0]: ") {
			t.Errorf("the error has no place: %v", err)
		}
		var catalog osb.Catalog
		if json.Unmarshal(body, &catalog) != nil {
			return
		}
		out, err := FromCatalog("cloud", catalog, r)
		if err != nil {
			if !strings.Contains(err.Error(), "services[") && !strings.Contains(err.Error(), "more than") {
				t.Errorf("the error has no place: %v", err)
			}
			return
		}
		plans := 0
		for _, service := range catalog.Services {
			plans += len(service.Plans)
		}
		if len(out.Plans) > plans || len(r.plan) == 0 && len(out.Plans) < plans {
			t.Errorf("%d plans became %d", plans, len(out.Plans))
		}
		for name, plan := range out.Plans {
			class := plan.ServiceClassRef.Name
			if out.Classes[class] == nil ||
				len(validation.IsDNS1123Subdomain(name))+len(validation.IsDNS1123Subdomain(class)) > 0 {
				t.Errorf("plan %q has the class %q, which is %v", name, class, out.Classes[class])
			}
		}
	})
}
