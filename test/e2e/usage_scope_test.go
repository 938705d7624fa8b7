package e2e

import (
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestSequencersUsagesHoldAcrossScopes(t *testing.T) {
	t.Parallel()
	for version, policy := range map[string]string{"v1": "Background", "v2": "Foreground"} {
		t.Run(version, func(t *testing.T) {
			f := isolate(t)
			other := f.fixture(t)
			f.define()
			f.put(partCRD)
			slowMap := func(name, namespace string) string {
				return existing(name, `apiVersion: v1, kind: ConfigMap, metadata: {namespace: `+namespace+`, finalizers: [example.org/slow]}`)
			}
			f.compose("", "", inPipeline(tier("ground")+slowMap("floor", other.ns)+slowMap("wall", "NS")+tier("roof"))+`
- step: order
  functionRef: {name: function-sequencer}
  input:
    apiVersion: sequencer.fn.crossplane.io/v1beta1
    kind: Input
    enableDeletionSequencing: true
    usageVersion: `+version+`
    rules: [{sequence: [ground, floor, wall, roof]}]`)
			claim, xr := f.readyClaim("a", "compositeDeletePolicy: "+policy)
			tiers := []ref{f.child(xr, "roof"), f.child(xr, "wall"), f.child(xr, "floor"), f.child(xr, "ground")}
			var usages []ref
			for i, name := range []string{"roof-wall-usage", "wall-floor-usage", "floor-ground-usage"} {
				f.awaitInUse(tiers[i+1], tiers[i].Name)
				usages = append(usages, refTo(f.await(t, f.child(xr, name), ready)))
			}
			f.expectRest(xr)

			// The protection lasts for as long as the user does.
			f.delete(t, claim)
			for i, user := range tiers[:3] {
				f.await(t, user, beingDeleted)
				f.await(t, usages[i], condition("Ready", "False", "Waiting for "+user.String()))
				if f.tryDelete(t, tiers[i+1], metav1.DeletePropagationBackground) == nil {
					t.Fatalf("%s could be deleted before %s", tiers[i+1], user)
				}
				f.patch(t, user, `metadata: {finalizers: null}`)
			}
			f.await(t, tiers[3], beingDeleted)
			f.patch(t, tiers[3], `metadata: {finalizers: null}`)
			f.awaitGone(t, append(usages, claim, xr)...)
		})
	}
}

func TestRejectedUsageIsUnsynced(t *testing.T) {
	f := isolate(t)
	target := f.plainMap("target", "")
	usage := f.usage(namespacedUsage, "u", `reason: r, of: {apiVersion: v1, kind: Namespace, resourceRef: {name: NS}}`)
	f.await(t, usage, condition("Synced", "False", "use a ClusterUsage"),
		field("status.conditions[0].observedGeneration", int64(1)))

	f.patch(t, usage, `spec: {of: `+naming(target)+`}`)
	f.await(t, usage, ready)

	// Only a composite's Usage may have its user in another namespace.
	other := f.fixture(t)
	f.patch(t, usage, `{metadata: {annotations: {tenon.dev/by-namespace: `+other.ns+`}}, spec: {by: `+naming(other.plainMap("user", ""))+`}}`)
	f.await(t, usage, condition("Synced", "False", "same composite"))
}
