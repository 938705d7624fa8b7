package e2e

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/pkg/errors"

	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/test/bench/workload"
)

// graphWorkload does the job of the workload's Composition.
func graphWorkload() string {
	graph := "status: {tier: '${part0.data.tier}'}\nresources:"
	for i := range workload.Resources {
		graph += fmt.Sprintf(`
- id: part%d
  template:
    apiVersion: v1
    kind: ConfigMap
    metadata: {namespace: default}
    data:
      region: ${composite.spec.region}
      tier: "${{'small': 't1', 'large': 't2'}[composite.spec.size]}"
      id: ${composite.spec.region}-${composite.spec.size}-%[1]d`, i)
	}
	return `
apiVersion: apiextensions.crossplane.io/v1
kind: Composition
metadata: {name: stack}
spec:
  compositeTypeRef: {apiVersion: bench.example.org/v1, kind: XStack}
` + indent(graphPipeline(graphStep(graph)), 2)
}

func graphBudget(t *testing.T) {
	c := newCluster(t)
	schemaReads := func() int {
		c.mu.Lock()
		defer c.mu.Unlock()
		return len(slices.DeleteFunc(slices.Clone(c.log), func(r request) bool {
			return !strings.HasPrefix(r.Path, "/openapi/")
		}))
	}

	t.Run("independent resources", func(t *testing.T) {
		c.await(t, refTo(c.create(t, workload.XRD())), condition("Offered", "True"))
		if n := schemaReads(); n > 0 {
			t.Errorf("%d requests for schemas were made before there was a Graph", n)
		}
		c.await(t, c.apply(t, graphWorkload()), condition("Valid", "True"))
		before := schemaReads()
		c.expectClaimBudget(t, 20)
		if after := schemaReads(); before == 0 || after != before {
			t.Errorf("the Composition caused %d requests for schemas, and its claims %d", before, after-before)
		}

		requests := c.record()
		c.restartEngine(t)
		c.await(t, refTo(c.create(t, workload.Claim("after-restart"))), ready)
		c.awaitIdle(t)
		expectBudget(t, requests(), writesPerClaim)
	})

	t.Run("a schema that cannot be read at first", func(t *testing.T) {
		f := c.fixture(t)
		f.await(t, f.put(partCRD), condition("Established", "True"))
		f.await(t, f.define(), condition("Offered", "True"))
		c.setInterceptor(func(r request, send func() (*http.Response, error)) (*http.Response, error) {
			if r.Verb == "get" && r.Name == "parts."+f.group {
				return refusal(http.StatusInternalServerError, "InternalError"), nil
			}
			return send()
		})
		comp := f.compose("", "", graphPipeline(graphStep(`resources: [{id: a, readyWhen: ["${true}"], template: {apiVersion: GROUP/v1, kind: Part}}]`)))
		claim := f.claim("a", "")
		f.await(t, comp, condition("Valid", "False", "cannot read the schema of kind Part"))
		f.await(t, claim, condition("CompositeSynced", "False", "cannot read the schema of kind Part"))
		c.setInterceptor(nil)
		f.await(t, comp, condition("Valid", "True"))
		f.await(t, claim, ready)
	})

	// Each link of a chain costs its own write, the composite's inventory and
	// status, and the claim's status.
	const writesPerLink, writesBeside = 4, 8
	for _, links := range []int{4, 16} {
		t.Run(fmt.Sprint("a chain of ", links), func(t *testing.T) {
			f := c.fixture(t)
			f.await(t, f.put(partCRD), condition("Established", "True"))
			f.await(t, f.define(), condition("Offered", "True"))
			graph := "resources:\n- {id: link0, template: {apiVersion: GROUP/v1, kind: Part}}"
			for i := 1; i < links; i++ {
				graph += fmt.Sprintf("\n- {id: link%d, template: {apiVersion: GROUP/v1, kind: Part, spec: {after: "+
					"'${link%d.status.id}'}}}", i, i-1)
			}
			f.await(t, f.compose("", "", graphPipeline(graphStep(graph))), condition("Valid", "True"))

			requests := f.recordOwn()
			claim := f.claim("a", "")
			xr := f.compositeOf(claim)
			for i := range links {
				// The claim shows each state before the next, so that no two merge.
				name := fmt.Sprint("link", i)
				f.await(t, claim, func(o *Object) error {
					if !strings.Contains(object.ConditionsOf(o.Object).Get("Ready").Message, name+" (Part ") {
						return errors.Errorf("it does not wait for %s", name)
					}
					return nil
				})
				f.graphProvide(f.child(xr, name))
			}
			f.await(t, claim, ready)
			f.awaitOwnIdle()
			t.Logf("%d requests", len(requests()))
			expectBudget(t, requests(), writesPerLink*links+writesBeside)
		})
	}
}
