package entries

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tenon-dev/tenon/internal/catalog/osb"
)

func TestACatalogCannotBecomeFarMoreThanItsOwnSize(t *testing.T) {
	for name, tc := range map[string]struct {
		service string
		plans   int
		want    string
	}{
		"a name that each plan repeats": {strings.Repeat("n", 100_000), 1000, "would take more than 24 MiB"},
		"too many plans":                {"db", 5000, "more than 5000 classes and plans"},
		"the most plans":                {"db", 4999, "<nil>"},
	} {
		service := osb.Service{ID: "s", Name: tc.service}
		for i := range tc.plans {
			service.Plans = append(service.Plans, osb.Plan{ID: fmt.Sprint(i), Name: fmt.Sprint("plan", i)})
		}
		if _, err := FromCatalog("b", osb.Catalog{Services: []osb.Service{service}},
			Restrictions{}); !strings.Contains(fmt.Sprint(err), tc.want) {
			t.Errorf("%s: got %v, want %q", name, err, tc.want)
		}
	}
}
