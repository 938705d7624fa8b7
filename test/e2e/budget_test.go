package e2e

import (
	"fmt"
	"slices"
	"testing"

	"github.com/pkg/errors"
	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/test/bench/workload"
)

// The workload has five resources. Beside them a claim needs its own reference
// and status, and the composite with its inventory and status.
const writesPerClaim = 10

// TestBudgets is not parallel. The engine merges writes that come close together, so
// it makes more of them when the other tests slow it down.
func TestBudgets(t *testing.T) {
	together(t, 4, func(g *group) {
		g.run("patches", patchBudget)
		g.run("templates", templateBudget)
		g.run("graphs", graphBudget)
		g.run("classes", classBudget)
	})
}

func patchBudget(t *testing.T) {
	c := newCluster(t)
	c.create(t, workload.XRD())
	composition := c.create(t, workload.Composition())
	const claims = 40
	c.expectClaimBudget(t, claims)

	t.Run("after a restart", func(t *testing.T) {
		requests := c.record()
		c.restartEngine(t)
		c.await(t, refTo(c.create(t, workload.Claim("after-restart"))), ready)
		c.awaitIdle(t)
		expectBudget(t, requests(), writesPerClaim)
	})

	t.Run("an edit of one resource", func(t *testing.T) {
		requests := c.record()
		composition = c.expect(t, refTo(composition))
		step, _ := object.Slice(composition.Object, "spec", "pipeline")[0].(map[string]any)
		template, _ := object.Slice(step, "input", "resources")[2].(map[string]any)
		object.Set(template, "yes", "base", "data", "edited")
		_, err := c.served(t, refTo(composition)).Update(t.Context(), composition, metav1.UpdateOptions{})
		must(t, err)
		c.awaitIdle(t)

		// The new revision and its event come once, not for each claim.
		got := slices.DeleteFunc(requests(), func(r request) bool {
			return r.APIGroup == "apiextensions.crossplane.io" || r.APIGroup == "events.k8s.io"
		})
		expectBudget(t, got, 5*(claims+2))
		if n := len(slices.DeleteFunc(got, func(r request) bool { return r.Resource != "configmaps" })); n != claims+2 {
			t.Errorf("%d ConfigMaps were written, want one for each of %d claims", n, claims+2)
		}
	})
}

// expectClaimBudget creates claims of the workload, after one that warms up.
func (c *cluster) expectClaimBudget(t *testing.T, claims int) {
	t.Helper()
	kind := refTo(c.create(t, workload.Claim("warm-up")))
	c.await(t, kind, ready)
	c.awaitIdle(t)

	requests, client := c.record(), c.served(t, kind)
	var creators errgroup.Group
	creators.SetLimit(4)
	for i := range claims {
		creators.Go(func() error {
			_, err := client.Create(t.Context(), workload.Claim(fmt.Sprint("claim-", i)), metav1.CreateOptions{})
			return err
		})
	}
	must(t, creators.Wait())
	eventually(t, func() error {
		for _, claim := range c.list(t, kind, "") {
			if !workload.Done(&claim) {
				return errors.Errorf("%s is not done: %+v", claim.GetName(), object.ConditionsOf(claim.Object))
			}
		}
		return nil
	})
	c.awaitIdle(t)
	expectBudget(t, requests(), writesPerClaim*claims)
}

func expectBudget(t *testing.T, requests []request, writes int) {
	t.Helper()
	tally := map[string]int{}
	for _, r := range requests {
		tally[r.Verb+" "+r.Resource+"/"+r.Subresource]++
	}
	if len(requests) > writes || slices.ContainsFunc(requests, func(r request) bool { return !r.isWrite() }) {
		t.Errorf("the engine made %d requests, want at most %d writes and no read: %v", len(requests), writes, tally)
	}
}
