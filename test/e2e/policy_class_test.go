package e2e

import (
	"strings"
	"testing"

	"github.com/pkg/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

func TestPolicyJudgesMergedValues(t *testing.T) {
	f := isolate(t)
	f.put(`
apiVersion: apiextensions.crossplane.io/v1
kind: CompositeResourceDefinition
metadata: {name: xwidgets.GROUP}
spec:
  group: GROUP
  names: {kind: XWidget, plural: xwidgets}
  claimNames: {kind: Widget, plural: widgets}
  offerClasses: true
  versions:
  - name: v1
    served: true
    referenceable: true
    schema:
      openAPIV3Schema:
        type: object
        properties:
          spec: {type: object, properties: {size: {type: integer}, version: {type: integer, default: 17}}}
`)
	f.compose("", "", inPipeline(configMap("disk", "", policyCopySize)))
	f.put(`{apiVersion: GROUP/v1, kind: XWidgetClass, metadata: {name: any}, spec: {compositionRef: {name: NS}}}`)
	f.policy(policyWidgets + `rules: [` + policySizeRule + `, {expression: "object.kind == 'Widget' && object.spec.version >= 16"}]`)
	tenant := f.asTenant("widgets", "widgetclasses")
	class := func(size string) {
		tenant.put(`{apiVersion: GROUP/v1, kind: WidgetClass, metadata: {name: mine, namespace: NS}, spec: {compositeClassRef: {name: any}, defaults: {size: ` + size + `}}}`)
	}
	tenant.policyAwaitRefusal("size: 500", "at most 100 GB")

	class("500")
	claim := tenant.claim("sly", "classRef: {name: mine}")
	f.await(t, claim, policyFlagged("at most 100 GB"), condition("Ready", "False", "refused by ClaimPolicy"))
	f.awaitCount(f.own("XWidget", ""), 0)

	class("50")
	f.await(t, claim, ready, policyCompliant)
	xr := f.compositeOf(claim)

	class("600")
	f.await(t, claim, policyFlagged("at most 100 GB"), condition("Synced", "False", "refused by"))
	f.expect(t, xr, field("spec.size", int64(50)))
	tenant.delete(t, claim)
	f.awaitGone(t, claim, xr)
}

func TestPolicyIsNotFooledByTheEnginesName(t *testing.T) {
	f := withClasses(t)
	f.claimClass("standard", "", "a", "")
	f.claimClass("premium", "", "a", "defaults: {size: xxl}")
	claim := f.claim("db", "classRef: {name: standard}")
	xr := f.awaitClass(claim, "standard", "a")
	f.policy(policyWidgets + `rules: [{expression: "object.spec.classRef.name != 'premium'", message: too dear}, {expression: "!('vip' in object.metadata.?labels.orValue({}))", message: no vips}]`)
	tenant := f.asTenant("widgets")
	tenant.policyAwaitRefusal("classRef: {name: premium}", "too dear")
	asEngine := func(patch string) error {
		_, err := tenant.served(t, claim).Patch(t.Context(), claim.Name, types.MergePatchType, []byte(patch),
			metav1.PatchOptions{FieldManager: "tenon"})
		return err
	}
	expectRefusal(t, asEngine(`{"spec": {"classRef": {"name": "premium"}}}`), "too dear")
	expectRefusal(t, asEngine(`{"metadata": {"labels": {"vip": "true"}}}`), "no vips")

	// In two steps it gets past admission, and the engine refuses.
	tenant.patch(t, claim, `{metadata: {annotations: {crossplane.io/paused: "true"}}, spec: {classRef: null}}`)
	must(t, asEngine(`{"spec": {"classRef": {"name": "premium"}}}`))
	tenant.patch(t, claim, `metadata: {annotations: null}`)
	f.await(t, claim, condition("Synced", "False", "too dear"))
	f.expect(t, xr, field("spec.size", "s"))
}

func TestPolicyDeniesANamespacedCompositeAnotherComposition(t *testing.T) {
	f := isolate(t)
	f.put(strings.Replace(widgetXRD, "  claimNames: {kind: Widget, plural: widgets}", "  scope: Namespaced", 1))
	f.compose("", "", inPipeline(configMap("one", "")))
	xr := f.put(`{apiVersion: GROUP/v1, kind: XWidget, metadata: {name: a, namespace: NS}, spec: {}}`)
	f.await(t, xr, ready)
	f.policy("claimTypes: [{group: GROUP, kind: XWidget}]\ndeny: true")
	eventually(t, func() error {
		_, err := f.served(t, xr).Patch(t.Context(), xr.Name, types.MergePatchType, []byte(`{"spec": {"crossplane": {"compositionRef": {"name": "other"}}}}`), metav1.PatchOptions{DryRun: []string{"All"}})
		if err == nil || !strings.Contains(err.Error(), "not allowed in this namespace") {
			return errors.Errorf("got %v, want a refusal", err)
		}
		return nil
	})
	// The engine's own writes pass.
	f.compose("", "", inPipeline(configMap("one", "")+configMap("two", "")))
	f.child(xr, "two")
}
