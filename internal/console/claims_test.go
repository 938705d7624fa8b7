package console

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/tenon-dev/tenon/internal/kube"
	"github.com/tenon-dev/tenon/internal/kube/fleet"
)

func TestClaimsAreFilteredAndPaged(t *testing.T) {
	summary := &fleet.Summary{Objects: []fleet.Object{
		{Ref: kube.Ref{Kind: "Binding", Namespace: "a", Name: "left-out"}, Role: kube.RoleBinding},
		{Ref: kube.Ref{Kind: "Cache", Namespace: "a", Name: "z"}, Health: fleet.Failing, Cause: "Quota exceeded"},
	}}
	for i := range 999 {
		summary.Objects = append(summary.Objects, fleet.Object{
			Ref: kube.Ref{Kind: "Database", Namespace: "a", Name: fmt.Sprintf("db-%03d", i)}, Health: fleet.Healthy,
		})
	}
	type shown struct {
		Rows        int
		First, Next string
	}
	for name, c := range map[string]struct {
		filters claimsPage
		page    int
		want    shown
	}{
		"trouble first":  {want: shown{100, "z", "/claims?page=2"}},
		"past the end":   {page: 99, want: shown{100, "db-899", ""}},
		"by kind":        {filters: claimsPage{Kind: "Database"}, want: shown{100, "db-000", "/claims?kind=Database&page=2"}},
		"by cause":       {filters: claimsPage{Search: "cache QUOTA"}, want: shown{1, "z", ""}},
		"nothing passes": {filters: claimsPage{Health: fleet.Paused}},
	} {
		c.filters.fill(summary, c.page)
		got := shown{Rows: len(c.filters.Rows), Next: c.filters.Next}
		if got.Rows > 0 {
			got.First = c.filters.Rows[0].Name
		}
		if diff := cmp.Diff(c.want, got); diff != "" {
			t.Errorf("%s: -want +got:\n%s", name, diff)
		}
	}
}

func TestABrokenKindIsNoLackOfPermission(t *testing.T) {
	pages, err := parsePages()
	if err != nil {
		t.Fatal(err)
	}
	for forbidden, want := range map[bool]string{true: "ask an administrator", false: "Some kinds could not be listed"} {
		p := &claimsPage{}
		p.fill(&fleet.Summary{Unlisted: []fleet.Unlisted{{Kind: "Cache.a.io", Forbidden: forbidden}}}, 1)
		if got, err := pages.render("claims", "content", p); err != nil || !strings.Contains(string(got), want) {
			t.Errorf("got %v, and want %q in %s", err, want, got)
		}
	}
}
