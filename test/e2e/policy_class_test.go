package e2e

import "testing"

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
