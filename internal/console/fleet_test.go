package console

import (
	"fmt"
	"net/url"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/tenon-dev/tenon/internal/core/text"
	"github.com/tenon-dev/tenon/internal/kube"
	"github.com/tenon-dev/tenon/internal/kube/fleet"
)

func TestFleetFilters(t *testing.T) {
	summary := &fleet.Summary{}
	for i := range 120 {
		o := fleet.Object{Health: fleet.Healthy, Composition: []string{"even", "odd"}[i%2], Released: i == 7}
		o.Ref = kube.Ref{APIVersion: "a.io/v1", Kind: "Store", Namespace: "shop", Name: fmt.Sprintf("s%03d", i)}
		if i >= 117 {
			o.Health, o.Cause = fleet.Failing, "No capacity"
		}
		summary.Objects = append(summary.Objects, o)
	}
	summary.Failures = []fleet.Group{{Cause: "No capacity", Objects: summary.Objects[117:]}}
	cause := text.Digest("failingNo capacity", 6)
	for query, want := range map[string]string{
		"":                            "1-50 of 120 from s117, 1 causes, next /fleet?page=2",
		"page=3":                      "101-120 of 120 from s097, 1 causes, next ",
		"page=99999999999999999999":   "101-120 of 120 from s097, 1 causes, next ",
		"page=-1&composition=even":    "1-50 of 60 from s118, 1 causes, next /fleet?composition=even&page=2",
		"health=Healthy&page=x":       "1-50 of 117 from s000, 0 causes, next /fleet?health=Healthy&page=2",
		"health=Released":             "1-1 of 1 from s007, 0 causes, next ",
		"q=CAPACITY+shop/s119":        "1-1 of 1 from s119, 1 causes, next ",
		"kind=Store.b.io":             "1-0 of 0 from , 0 causes, next ",
		"cause=" + cause:              "1-3 of 3 from s117, 1 causes, next ",
		"cause=gone":                  "1-0 of 0 from , 0 causes, next ",
		"kind=Store.a.io&q=%26%3Cs00": "1-0 of 0 from , 0 causes, next ",
	} {
		values, err := url.ParseQuery(query)
		if err != nil {
			t.Fatal(err)
		}
		p, first := newFleetPage(summary, fleetFilterOf(values)), ""
		if len(p.Rows) > 0 {
			first = p.Rows[0].Name
		}
		got := fmt.Sprintf("%d-%d of %d from %s, %d causes, next %s", p.First, p.Last, p.Found, first, len(p.Causes), p.Next)
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%q: -want +got:\n%s", query, diff)
		}
	}
	if summary.Objects[0].Name != "s000" {
		t.Error("a page has reordered the summary, which others share")
	}
}
