package e2e

import (
	"fmt"
	"testing"
)

// chainGraph is a Graph of ConfigMaps, each of which reads the one before.
// Each node is an id, and then more of its metadata.
func chainGraph(nodes ...[2]string) string {
	spec, reads := `
- step: graph
  functionRef: {name: function-graph}
  input:
    apiVersion: tenon.dev/v1alpha1
    kind: Graph
    resources:`, "composite"
	for _, n := range nodes {
		spec += fmt.Sprintf(`
    - id: %s
      template: {apiVersion: v1, kind: ConfigMap, metadata: {namespace: NS, %s}, data: {uses: "${%s.metadata.name}"}}`, n[0], n[1], reads)
		reads = n[0]
	}
	return pipelineOf(spec)
}

func TestDeletionFollowsAGraph(t *testing.T) {
	f := isolate(t)
	f.define()
	original := chainGraph([2]string{"network", slowly}, [2]string{"db", slowly}, [2]string{"app", slowly})
	f.compose("", "", original)
	requests := f.recordOwn()
	claim, xr := f.readyClaim("a", "")
	stack := f.childrenOf(xr, "app", "db", "network")
	f.expectRest(xr)
	if n := mapWrites(requests()); n != len(stack) {
		t.Errorf("three resources took %d writes", n)
	}

	// Each renders only once the one before has been recognized.
	expectNames := func(names ...string) {
		for i, name := range names {
			if o := f.await(t, stack[i], field(resourceNameAnnotation, name)); beingDeleted(o) == nil {
				t.Fatalf("%s was deleted", stack[i])
			}
		}
		f.awaitCount(f.core("ConfigMap", ""), len(stack))
	}
	f.compose("", "", chainGraph([2]string{"vpc", slowly + ", " + formerly("network")},
		[2]string{"sql", slowly + ", " + formerly("db")}, [2]string{"web", slowly + ", " + formerly("app")}))
	expectNames("web", "sql", "vpc")
	f.compose("", "", original)
	expectNames("app", "db", "network")

	deletions()["composite in the foreground"](f, claim, xr)
	f.expectOrder(stack)
}
