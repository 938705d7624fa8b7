package e2e

import (
	"fmt"
	"slices"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/kube/apply"
	"github.com/tenon-dev/tenon/internal/kube/manifest"
	"github.com/tenon-dev/tenon/internal/preview/plan"
	"github.com/tenon-dev/tenon/test/bench/workload"
)

// BenchmarkPlan plans an edit of one of the five resources of 1,000 claims, beside
// the API server and the engine. On two cores that is to take under 10 s.
func BenchmarkPlan(b *testing.B) {
	const claims = 1000
	check := func(err error) {
		if err != nil {
			b.Fatal(err)
		}
	}
	docs := []manifest.Document{{Object: workload.XRD()}, {Object: workload.Composition()}}
	for i := range claims {
		docs = append(docs, manifest.Document{Object: workload.Claim(fmt.Sprint("stack-", i))})
	}
	c := shared.cluster(b)
	client, err := apply.NewClient(c.config, apply.Options{})
	check(err)
	_, err = client.Apply(b.Context(), docs)
	check(err)
	for deadline := time.Now().Add(5 * patience); ; time.Sleep(2 * time.Second) {
		list, err := c.dynamic.Resource(workload.Claims).List(b.Context(), metav1.ListOptions{})
		check(err)
		if !slices.ContainsFunc(list.Items, func(claim Object) bool { return !workload.Done(&claim) }) {
			break
		}
		if time.Now().After(deadline) {
			b.Fatal("the claims did not become ready")
		}
	}

	edit := workload.Composition()
	step, _ := object.Slice(edit.Object, "spec", "pipeline")[0].(map[string]any)
	part, _ := object.Slice(step, "input", "resources")[1].(map[string]any)
	object.Set(part, "20", "base", "data", "size")
	for _, dryRuns := range []int{plan.DefaultSample, claims} {
		b.Run(fmt.Sprint("DryRuns=", dryRuns), func(b *testing.B) {
			cfg := *c.config
			cfg.QPS = -1
			for b.Loop() {
				p, err := plan.Make(b.Context(), &cfg, []manifest.Document{{Object: edit}}, plan.Options{Sample: dryRuns})
				if err != nil {
					b.Fatal(err)
				}
				if p.Claims != claims || len(p.Groups) != 1 || p.Groups[0].DryRuns != dryRuns {
					b.Fatalf("want one update of each claim, and %d dry runs:\n%s", dryRuns, p.Text(false))
				}
			}
		})
	}
}
