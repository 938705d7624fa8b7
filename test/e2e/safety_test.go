package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/pkg/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tenon-dev/tenon/internal/core/object"
)

func TestClaimCannotAskForAdoption(t *testing.T) {
	f := isolate(t)
	f.define()
	f.compose("", "", inPipeline(configMap("main", "",
		`{fromFieldPath: spec.name, toFieldPath: metadata.name}`, `{fromFieldPath: spec.notes, toFieldPath: metadata.annotations}`)))
	theirs := f.expect(t, f.put(`{apiVersion: v1, kind: ConfigMap, metadata: {name: theirs, namespace: NS}}`))
	f.await(t, f.claim("thief", `name: theirs, notes: {tenon.dev/adopt: "true"}`), condition("Ready", "False", "Only a Composition can ask"))
	f.expect(t, refTo(theirs), untouched(theirs))
}

func TestForgedOwnerReferenceIsIgnored(t *testing.T) {
	f := isolate(t)
	f.simple()
	_, xr := f.readyClaim("a", "")
	bait := f.expect(t, f.put(`
{apiVersion: v1, kind: Namespace, metadata: {name: NS-other}}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: bait
  namespace: NS-other
  labels: {crossplane.io/composite: x}
  annotations: {crossplane.io/composition-resource-name: added}
  ownerReferences: [`+toJSON(t, object.ControllerRef(f.expect(t, xr)))+`]`))
	f.compose("", "", inResources(configMap("main", "")+configMap("added", "a: private")))
	f.expect(t, f.child(xr, "added"), field("metadata.namespace", f.ns))
	f.expect(t, refTo(bait), untouched(bait))
}

func TestCompositionCannotNestInItselfForEver(t *testing.T) {
	f := isolate(t)
	f.define()
	f.compose("", "", inResources(`- {name: again, base: {apiVersion: GROUP/v1, kind: XWidget, spec: {}}}`))
	f.await(t, f.claim("a", ""), condition("Ready", "False", "nested in itself"))
	f.awaitCount(f.own("XWidget", ""), 5)
}

func TestComposedSecretValuesAreRedacted(t *testing.T) {
	f := isolate(t)
	f.define()
	f.compose("", "", inPipeline(`
- {name: secret, base: {apiVersion: v1, kind: Secret, metadata: {namespace: NS}, stringData: {pw: hunter2!hunter2}}}
- {name: other, base: {apiVersion: v1, kind: ConfigMap, metadata: {namespace: NS, labels: {pw: hunter2!hunter2}}}}`))
	o := f.await(t, f.claim("a", ""), condition("Ready", "False", "metadata.labels", "[redacted]"))
	if text := fmt.Sprint(object.ConditionsOf(o.Object)); strings.Contains(text, "hunter2") {
		t.Errorf("the status quotes the value: %s", text)
	}
}

func TestRetiredVersionLeaksNothing(t *testing.T) {
	f := isolate(t)
	f.define()
	composition := f.compose("", "", inPipeline(configMap("main", "")+twoValues))
	f.readyClaim("a", wantsSecret)

	// Without its Composition, nothing renders any more.
	f.delete(t, composition)
	second := asVersion2(widgetXRD)
	f.awaitDefinition(f.put(strings.NewReplacer("referenceable: true", "referenceable: false", "served: true",
		"served: false").Replace(widgetXRD) + second))
	claim := ref{APIVersion: f.group + "/v2", Kind: "Widget", Namespace: f.ns, Name: "a"}
	f.await(t, claim, condition("CompositeSynced", "False"))
	awaitCollector()
	f.delete(t, claim)
	f.awaitCount(f.core("ConfigMap", ""), 0)
	f.awaitCount(f.core("Secret", ""), 0)
}

func TestOwnerIsRestoredWithoutARender(t *testing.T) {
	f := isolate(t)
	f.define()
	composition := f.compose("", "", inResources(configMap("main", "")))
	claim, xr := f.readyClaim("a", "")
	child := f.child(xr, "main")
	f.delete(t, composition)
	f.await(t, claim, condition("CompositeSynced", "False", "does not exist"))
	f.patch(t, child, `metadata: {ownerReferences: null}`)
	f.await(t, child, field("metadata.ownerReferences[0].name", xr.Name))
	f.delete(t, claim)
	f.awaitGone(t, child)
}

func TestOrphaningDeleteKeepsResources(t *testing.T) {
	f := isolate(t)
	f.simple()
	xr := f.put(`{apiVersion: GROUP/v1, kind: XWidget, metadata: {name: a}, spec: {}}`)
	child := f.expect(t, f.child(xr, "main"))
	must(t, f.tryDelete(t, xr, metav1.DeletePropagationOrphan))
	f.awaitGone(t, xr)
	f.awaitOwnIdle()
	f.expect(t, refTo(child), sameAs(child), field("metadata.ownerReferences", nil))
}

func TestConflictingClaimsCauseNoWriteLoop(t *testing.T) {
	f := isolate(t)
	f.define()
	f.compose("", "", inResources(configMap("main", "a: b", `{type: ToCompositeFieldPath, fromFieldPath: data.a, toFieldPath: spec.params.a}`)))
	claim := f.put(`{apiVersion: GROUP/v1, kind: Widget, metadata: {name: a, namespace: NS, labels: {crossplane.io/composite: ""}}, spec: {params: {}}}`)
	f.await(t, claim, ready)
	xr := f.compositeOf(claim)
	f.expect(t, xr, field("spec.params.a", "b"))
	f.expectRest(xr)
}

func TestPausedClaimKeepsItsFinalizer(t *testing.T) {
	f := isolate(t)
	f.simple()
	claim, _ := f.readyClaim("a", "")
	f.patch(t, claim, `metadata: {finalizers: null, annotations: {crossplane.io/paused: "true"}}`)
	f.await(t, claim, field("metadata.finalizers", []any{object.FinalizerClaim}))
}

func TestRefusedStatusIsAnnounced(t *testing.T) {
	f := isolate(t)
	f.define()
	f.compose("", "", inResources(configMap("main", "")))
	f.put(`
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: NS}
spec:
  matchConstraints: {resourceRules: [{apiGroups: [GROUP], apiVersions: [v1], operations: [UPDATE], resources: [xwidgets/status]}]}
  validations: [{expression: has(object.status.id), message: status.id is required}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: NS}
spec: {policyName: NS, validationActions: [Deny]}`)
	probe := f.put(`{apiVersion: GROUP/v1, kind: XWidget, metadata: {name: probe}, spec: {}}`)
	eventually(t, func() error {
		if f.tryPatch(t, probe, `status: {probed: true}`, "status") == nil {
			return errors.New("the policy is not in force yet")
		}
		return nil
	})
	f.awaitEvent(t, f.claim("a", ""), "ComposeResources", "status.id")
}
