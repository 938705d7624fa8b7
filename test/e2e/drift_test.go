package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/pkg/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/tenon-dev/tenon/internal/core/object"
)

// existing is the template of a resource that is ready once it exists.
func existing(name, base string, patches ...string) string {
	return "\n- {name: " + name + ", readinessChecks: [{type: None}], base: {" + base + "}, patches: [" +
		strings.Join(patches, ", ") + "]}\n"
}

// patchAs sends a merge patch under a field manager's name.
func (f *fixture) patchAs(manager string, r ref, patch string, subresource ...string) {
	f.t.Helper()
	data, options := []byte(toJSON(f.t, value(f.t, patch))), metav1.PatchOptions{FieldManager: manager}
	_, err := f.served(f.t, r).Patch(f.t.Context(), r.Name, types.MergePatchType, data, options, subresource...)
	must(f.t, err)
}

// expectRepair edits the spec, and waits until it is as it was.
func (f *fixture) expectRepair(manager string, r ref, patch string) {
	f.t.Helper()
	before := f.expect(f.t, r)
	f.patchAs(manager, r, "spec: "+patch)
	f.await(f.t, r, field("spec", before.Object["spec"]), sameAs(before))
}

const networkPolicy = "apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {namespace: NS}"

func TestAdditionsInsideAtomicValuesAreRepaired(t *testing.T) {
	f := isolate(t)
	f.define()
	f.compose("", "", inPipeline(
		existing("peers", networkPolicy+`, spec: {podSelector: {}, ingress: [{from: [{podSelector: {matchLabels: {a: b}}}]}]}`)+
			existing("closed", networkPolicy+`, spec: {podSelector: {}, policyTypes: [Ingress], ingress: []}`)+
			existing("app", `apiVersion: apps/v1, kind: Deployment, metadata: {namespace: NS}, spec: {
    selector: {matchLabels: {app: x}}, template: {metadata: {labels: {app: x}, annotations: {}}, spec: {
      tolerations: [{key: spot}], containers: [{name: app, image: one, env: []}]}}}`)))
	_, xr := f.readyClaim("a", "")
	peers, closed, app := f.child(xr, "peers"), f.child(xr, "closed"), f.child(xr, "app")

	f.expectRepair("someone", peers, `{ingress: [{from: [{podSelector: {matchLabels: {a: b}}, namespaceSelector: {}}]}]}`)
	f.expectRepair("someone", closed, `{ingress: [{}]}`)
	f.expectRepair("someone", closed, `{podSelector: {matchLabels: {only: this}}}`)
	f.expectRepair("someone", app, `{template: {spec: {tolerations: [{key: spot, effect: NoSchedule}]}}}`)

	// Annotations and variables are owned one by one, so others may add theirs.
	f.patch(t, app, `spec: {template: {metadata: {annotations: {restarted: now}},
  spec: {containers: [{name: app, image: one, env: [{name: THEIRS}]}]}}}`)
	f.expectRest(xr)
	f.expect(t, app, field("spec.template.metadata.annotations.restarted", "now"),
		field("spec.template.spec.containers[0].env[0].name", "THEIRS"))
}

func TestOnlyAnObjectsProviderMayFillItIn(t *testing.T) {
	f := isolate(t)
	f.define()
	f.put(partCRD)
	f.put(strings.NewReplacer("Part", "Rule", "parts", "rules", "subresources: {status: {}}", "").Replace(partCRD))
	const spec, filled = `spec: {network: [{selector: a}]}`, `{network: [{selector: a, id: resolved}]}`
	f.compose("", "", inPipeline(existing("part", "apiVersion: GROUP/v1, kind: Part, "+spec)+
		existing("rule", "apiVersion: GROUP/v1, kind: Rule, "+spec)))
	_, xr := f.readyClaim("a", "")
	managed := f.child(xr, "part")

	f.expectRepair("someone", f.child(xr, "rule"), filled)
	f.expectRepair("kubectl-edit", managed, filled)
	f.patchAs("provider", managed, `status: {id: one}`, "status")
	f.expectRepair("someone", managed, filled)

	f.patchAs("provider", managed, "spec: "+filled)
	f.expectRest(xr)
	f.expect(t, managed, field("spec.network[0].id", "resolved"))
}

func TestWhatTheServerRewritesIsNoDrift(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	f := c.fixture(t)
	f.define()
	f.compose("", "", inPipeline(existing("app", `apiVersion: apps/v1, kind: Deployment, metadata: {namespace: NS}, spec: {
    selector: {matchLabels: {app: x}, matchExpressions: []}, template: {metadata: {labels: {app: x}}, spec: {
      containers: [{name: app, image: one, args: [], env: [
        {name: CPU, valueFrom: {resourceFieldRef: {resource: limits.cpu, divisor: 1}}},
        {name: MEMORY, valueFrom: {resourceFieldRef: {resource: limits.memory, divisor: 1024Ki, containerName: ""}}},
        {name: POD, valueFrom: {fieldRef: {fieldPath: metadata.name}}}]}]}}}`)))
	claim, xr := f.readyClaim("a", "")
	app := f.child(xr, "app")
	f.awaitOwnIdle()

	requests := f.recordOwn()
	for i := range 25 {
		f.patch(t, app, fmt.Sprintf(`status: {collisionCount: %d}`, i), "status")
	}
	c.restartEngine(t)
	f.expectRest(xr)
	for _, r := range requests() {
		if r.Resource == "deployments" {
			t.Fatalf("the Deployment caused a request: %s", r)
		}
	}
	f.expect(t, claim, condition("CompositeSynced", ""))
}

// watchNever returns a check that no version of an object, from the present one
// to the one that is checked, has null at path.
func (f *fixture) watchNever(r ref, path ...string) check {
	f.t.Helper()
	seen := f.expect(f.t, r).GetResourceVersion()
	w, err := f.served(f.t, r).Watch(f.t.Context(),
		metav1.ListOptions{FieldSelector: "metadata.name=" + r.Name, ResourceVersion: seen})
	must(f.t, err)
	f.t.Cleanup(w.Stop)
	return func(last *Object) error {
		for seen != last.GetResourceVersion() {
			o, ok := (<-w.ResultChan()).Object.(*Object)
			if !ok {
				return errors.New("the watch has ended")
			}
			if seen = o.GetResourceVersion(); object.Value(o.Object, path...) == nil {
				return errors.Errorf("%s was null at version %s", strings.Join(path, "."), seen)
			}
		}
		return nil
	}
}

func TestEmptiedMapIsNeverNull(t *testing.T) {
	bothDialects(t, func(t *testing.T, f *fixture, in dialect) {
		f.define()
		f.put(partCRD)
		f.compose("", "", in(existing("chart", "apiVersion: GROUP/v1, kind: Part",
			`{fromFieldPath: spec.notes, toFieldPath: spec.values.notes}`,
			`{type: ToCompositeFieldPath, fromFieldPath: spec.values.notes, toFieldPath: status.notes}`)))
		claim, xr := f.readyClaim("a", "notes: {a: b, c: {d: e}}")
		chart := f.child(xr, "chart")
		f.await(t, claim, field("status.notes.a", "b"))
		never := map[ref][]check{
			chart: {f.watchNever(chart, "spec", "values", "notes")},
			xr:    {f.watchNever(xr, "spec", "notes"), f.watchNever(xr, "status", "notes")},
			claim: {f.watchNever(claim, "status", "notes")},
		}

		f.patch(t, claim, `spec: {notes: {a: null, c: null}}`)
		f.await(t, claim, ready)
		f.expectRest(xr)
		f.expect(t, chart, field("spec.values.notes", map[string]any{}))
		f.expect(t, claim, field("status.notes", map[string]any{}))
		for r, checks := range never {
			f.expect(t, r, checks...)
		}
	})
}
