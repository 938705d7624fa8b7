package e2e

import (
	"fmt"
	"testing"

	"github.com/tenon-dev/tenon/internal/core/object"
)

func TestAClaimBindsOnlyACompositeThatIsOfferedToIt(t *testing.T) {
	f := isolate(t)
	f.simple()
	const asks = "size: big, resourceRef: {apiVersion: GROUP/v1, kind: XWidget, name: spare}"
	xr := f.put(`{apiVersion: GROUP/v1, kind: XWidget, metadata: {name: spare}, spec: {size: small}}`)
	before := f.await(t, xr, ready)

	stranger := f.claim("stranger", asks)
	f.await(t, stranger, condition("Synced", "False", "not offered", "tenon.dev/offered-to"))
	f.delete(t, stranger)
	f.awaitGone(t, stranger)
	f.expect(t, xr, sameAs(before), field("spec.size", "small"))

	f.patch(t, xr, f.expand(`metadata: {annotations: {tenon.dev/offered-to: "elsewhere, NS/heir"}}`))
	f.await(t, f.claim("stranger", asks), condition("Synced", "False", "not offered"))
	heir, _ := f.readyClaim("heir", asks)
	f.expect(t, xr, sameAs(before), field("spec.size", "big"))

	// A bound composite stays with its claim, even if it loses the mark and the reference.
	f.patch(t, xr, `{metadata: {annotations: {tenon.dev/offered-to: null}}, spec: {claimRef: null}}`)
	f.await(t, xr, field("spec.claimRef", heir.Value()))
}

func TestAnOrdinarySecretIsNoSourceOfConnectionDetails(t *testing.T) {
	f := isolate(t)
	f.define()
	f.put(partCRD)
	f.compose("", "", inPipeline(serverYAML+"\n  readinessChecks: [{type: None}]"))
	f.put(`{apiVersion: v1, kind: Secret, metadata: {name: operators, namespace: NS}, stringData: {pw: not-for-tenants}}`)
	claim := f.claim("a", "source: operators, "+wantsSecret)
	f.await(t, claim, condition("Ready", "False", "operators", "is not a connection Secret"))
	f.awaitGone(t, f.core("Secret", "conn"))

	// One of any type counts once its resource owns it.
	f.giveOwner(f.core("Secret", "operators"), f.child(f.compositeOf(claim), "server"))
	f.await(t, f.core("Secret", "conn"),
		secretData(map[string]string{"password": "not-for-tenants", "port": "5432", "user": "app"}))
}

// giveOwner makes one object the controller of another.
func (f *fixture) giveOwner(r, owner ref) {
	f.t.Helper()
	f.patch(f.t, r, `metadata: {ownerReferences: [`+toJSON(f.t, object.ControllerRef(f.expect(f.t, owner)))+`]}`)
}

func TestAClaimCannotPassForPartOfAnotherComposite(t *testing.T) {
	f := isolate(t)
	f.simple()
	_, theirs := f.readyClaim("victim", "size: big")
	// A namesake in another namespace has a label of the form of its own composite's name.
	f.put(`{apiVersion: v1, kind: Namespace, metadata: {name: NS-other}}`)
	namesake := f.put(`{apiVersion: GROUP/v1, kind: Widget, spec: {size: small},
  metadata: {name: victim, namespace: NS-other, labels: {crossplane.io/composite: ` + theirs.Name + `}}}`)
	its := f.compositeOf(namesake)
	f.await(t, its, ready, field("metadata.labels[crossplane.io/composite]", its.Name))

	owner := toJSON(t, object.ControllerRef(f.expect(t, theirs)))
	for i, more := range []string{"", ", ownerReferences: [" + owner + "]"} {
		claim := f.put(fmt.Sprintf(`{apiVersion: GROUP/v1, kind: Widget, spec: {size: small}, metadata: {name: forger-%d, namespace: NS,
  labels: {crossplane.io/composite: %s},
  annotations: {crossplane.io/composition-resource-name: main, tenon.dev/composed-by: other}%s}}`, i, theirs.Name, more))
		f.await(t, claim, ready)
		xr := f.compositeOf(claim)
		own := field("metadata.labels[crossplane.io/composite]", xr.Name)
		f.expect(t, xr, own, field("metadata.annotations[crossplane.io/composition-resource-name]", nil),
			field("metadata.annotations[tenon.dev/composed-by]", nil))
		f.expect(t, f.child(xr, "main"), own)
	}
}

func TestAComposedClaimPassesOnItsRoot(t *testing.T) {
	f := isolate(t)
	f.define()
	f.compose("-inner", "", inPipeline(configMap("main", "")))
	f.compose("", "", inPipeline(`
- name: inner
  base: {apiVersion: GROUP/v1, kind: Widget, metadata: {namespace: NS}, spec: {compositionRef: {name: NS-inner}}}`))
	_, root := f.readyClaim("a", "compositionRef: {name: NS}")
	inner := f.compositeOf(f.child(root, "inner"))
	f.expect(t, f.child(inner, "main"), field("metadata.labels[crossplane.io/composite]", root.Name))
	f.expectRest(root)
}

func TestAClaimsSecretGoesWhenItIsNotAskedFor(t *testing.T) {
	f := isolate(t)
	f.define()
	f.compose("", "", inPipeline(configMap("main", "")+twoValues))
	claim, xr := f.readyClaim("a", wantsSecret)
	f.await(t, f.core("Secret", "conn"))

	f.patch(t, claim, `spec: {writeConnectionSecretToRef: null}`)
	f.awaitGone(t, f.core("Secret", "conn"))
	f.await(t, claim, ready, field("status.connectionDetails", nil))
	f.expectRest(xr)
}

func TestAClaimGetsItsSecretThoughTheCompositionNamesNoNamespace(t *testing.T) {
	t.Parallel()
	for name, spec := range map[string]string{
		"Graph":     graphPipeline(graphStep(`connectionDetails: {a: "1", b: "2"}`)),
		"Resources": inResources(configMap("main", "") + twoValues),
	} {
		t.Run(name, func(t *testing.T) {
			f := isolate(t)
			f.define("connectionSecretKeys: [a]")
			f.put(`
apiVersion: apiextensions.crossplane.io/v1
kind: Composition
metadata: {name: NS}
spec:
  compositeTypeRef: {apiVersion: GROUP/v1, kind: XWidget}
` + indent(spec, 2))
			conn, allowed := f.core("Secret", "conn"), secretData(map[string]string{"a": "1"})
			claim, xr := f.readyClaim("a", wantsSecret)
			f.expect(t, conn, allowed)
			for _, secret := range f.list(t, conn, "") {
				f.expect(t, refTo(&secret), allowed)
			}
			f.expectRest(xr)

			f.patch(t, claim, `spec: {writeConnectionSecretToRef: null}`)
			f.awaitCount(conn, 0)
			f.patch(t, claim, `spec: {`+wantsSecret+`}`)
			f.await(t, conn, allowed)
			f.delete(t, claim)
			f.awaitCount(conn, 0)
		})
	}
}
