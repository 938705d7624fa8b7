package e2e

import (
	"fmt"
	"strings"
	"testing"
)

// The passes' own tests tell progress from each kind of fight. This one has the engine's queues and a real server.
func TestALongChainIsNotTakenForAFight(t *testing.T) {
	const links = 40
	f := isolate(t)
	f.define()
	var graph strings.Builder
	size := "composite.spec.size"
	for i := range links {
		fmt.Fprintf(&graph, "\n- {id: link%d, template: {apiVersion: v1, kind: ConfigMap, metadata: {namespace: NS},\n"+
			"    data: {size: '${%s}'}}}", i, size)
		size = fmt.Sprintf("link%d.data.size", i)
	}
	f.compose("", "", graphPipeline(graphStep("status: {size: '${"+size+"}'}\nresources:"+graph.String())))
	requests := f.recordOwn()

	// Held as a render that never settles, the chain would take five minutes each way.
	claim := f.claim("a", "size: small")
	f.await(t, claim, ready, field("status.size", "small"))
	f.patch(t, claim, `spec: {size: large}`)
	f.await(t, claim, ready, field("status.size", "large"))
	f.expectRest(f.compositeOf(claim))
	if got := mapWrites(requests()); got != 2*links {
		t.Errorf("the ConfigMaps were written %d times, want %d", got, 2*links)
	}
}
