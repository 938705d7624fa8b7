package e2e

import (
	"fmt"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tenon-dev/tenon/internal/core/object"
)

const sizePatch = `{fromFieldPath: spec.size, toFieldPath: data.size}`

// simple gives the fixture an XRD, and a Composition of one ConfigMap.
func (f *fixture) simple() {
	f.t.Helper()
	f.define()
	f.compose("", "", inResources(configMap("main", "", sizePatch, `{type: ToCompositeFieldPath, fromFieldPath: data.size, toFieldPath: status.size}`)))
}

// readyClaim applies a claim, and waits for it.
func (f *fixture) readyClaim(name, spec string) (claim, xr ref) {
	f.t.Helper()
	claim = f.claim(name, spec)
	f.await(f.t, claim, ready)
	return claim, f.compositeOf(claim)
}

func TestClaimBindsBothWays(t *testing.T) {
	f := isolate(t)
	f.simple()
	claim, xr := f.readyClaim("a", "size: big")

	f.expect(t, claim,
		field("spec.resourceRef", xr.Value()),
		field("spec.compositionRef.name", f.ns),
		field("metadata.finalizers", []any{object.FinalizerClaim}),
		field("status.size", "big"))
	composite := f.expect(t, xr, ready,
		field("spec.claimRef", claim.Value()),
		field("spec.size", "big"),
		field("spec.compositeDeletePolicy", nil),
		field("metadata.labels",
			map[string]any{object.LabelComposite: xr.Name, object.LabelClaimName: "a", object.LabelClaimNamespace: f.ns}))
	f.expect(t, f.child(xr, "main"),
		field("metadata.name", object.ComposedName(xr.Name, composite.GetUID(), "main")),
		field("metadata.ownerReferences", []any{object.ControllerRef(composite)}))
	f.expectRest(xr)
}

func TestClaimBindsExistingComposite(t *testing.T) {
	f := isolate(t)
	f.simple()
	xr := f.put(`{apiVersion: GROUP/v1, kind: XWidget, metadata: {name: spare, annotations: {crossplane.io/external-name: theirs, tenon.dev/offered-to: NS}}, spec: {size: small}}`)
	before := f.await(t, xr, ready)
	child := f.expect(t, f.child(xr, "main"))

	const asks = "size: big, resourceRef: {apiVersion: GROUP/v1, kind: XWidget, name: spare}"
	claim, _ := f.readyClaim("first", asks)
	f.expect(t, xr, sameAs(before), field("spec.claimRef", claim.Value()))
	f.awaitEvent(t, claim, "BindCompositeResource", xr.Name)
	f.expect(t, refTo(child), sameAs(child), field("data.size", "big"))
	f.await(t, claim, field("metadata.annotations[crossplane.io/external-name]", "theirs"))

	f.await(t, f.claim("second", asks), condition("Synced", "False", "bound to another claim"))
	f.await(t, f.claim("third", "resourceRef: {apiVersion: v1, kind: Namespace, name: NS}"),
		condition("Synced", "False", "spec.resourceRef", "XWidget"))
	_, named := f.readyClaim("fourth", "resourceRef: {apiVersion: GROUP/v1, kind: XWidget, name: chosen}")
	if named.Name != "chosen" {
		t.Errorf("the composite is %q, want the name that the claim chose", named.Name)
	}
}

func TestReplacedClaimRebinds(t *testing.T) {
	f := isolate(t)
	f.simple()
	// A name that the engine would not derive, so only the claimRef can find it.
	claim, xr := f.readyClaim("a", "size: big, resourceRef: {apiVersion: GROUP/v1, kind: XWidget, name: kept}")
	before := f.expect(t, xr)

	original := parse(t, f.expand(`{apiVersion: GROUP/v1, kind: Widget, metadata: {name: a, namespace: NS}, spec: {size: small}}`))[0]
	original.SetResourceVersion(f.expect(t, claim).GetResourceVersion())
	_, err := f.served(t, claim).Update(t.Context(), original, metav1.UpdateOptions{})
	must(t, err)

	f.await(t, claim, ready, field("spec.resourceRef", xr.Value()),
		field("metadata.finalizers", []any{object.FinalizerClaim}), field("status.size", "small"))
	f.expect(t, xr, sameAs(before))
	f.awaitCount(xr, 1)
}

func TestRemovalsPropagate(t *testing.T) {
	bothDialects(t, func(t *testing.T, f *fixture, in dialect) {
		f.define()
		f.compose("", "", in(configMap("main", "",
			`{fromFieldPath: spec.tags, toFieldPath: data}`,
			`{fromFieldPath: metadata.annotations, toFieldPath: metadata.annotations}`)))
		claim := f.put(`{apiVersion: GROUP/v1, kind: Widget, metadata: {name: a, namespace: NS, annotations: {x: "1", z: "2"}}, spec: {tags: {a: "1", b: "2"}}}`)
		xr := f.compositeOf(claim)
		child := f.child(xr, "main")
		f.await(t, child, field("data.b", "2"), field("metadata.annotations.z", "2"))

		f.patch(t, claim, `{metadata: {annotations: {z: null}}, spec: {tags: {b: null}}}`)
		f.await(t, xr, field("spec.tags", value(t, `{a: "1"}`)), field("metadata.annotations.z", nil))
		f.await(t, child, field("data", value(t, `{a: "1"}`)), field("metadata.annotations.z", nil), field("metadata.annotations.x", "1"))

		f.patch(t, claim, `spec: {tags: {a: null}}`)
		f.await(t, child, field("data", nil))
		f.await(t, claim, ready)
		f.awaitOwnIdle()
	})
}

func TestLastMemberLeavesATypedContainer(t *testing.T) {
	f := isolate(t)
	const typed = `{type: object, properties: {
          tags: {type: object, additionalProperties: {type: string}},
          set: {type: array, x-kubernetes-list-type: set, items: {type: string}}}}`
	const free = "{type: object, x-kubernetes-preserve-unknown-fields: true}"
	f.put(strings.ReplaceAll(widgetXRD, free, typed))
	f.put(strings.Replace(partCRD, free, "{type: object, properties: {spec: "+typed+"}}", 1))
	f.compose("", "", inPipeline(`
- name: part
  base: {apiVersion: GROUP/v1, kind: Part}
  readinessChecks: [{type: None}]
  patches:
  - {fromFieldPath: spec.tags}
  - {fromFieldPath: spec.set}
  - {type: ToCompositeFieldPath, fromFieldPath: spec.tags, toFieldPath: status.tags}`))
	claim, xr := f.readyClaim("a", "tags: {a: b}, set: [a]")

	f.patch(t, claim, `spec: {tags: {a: null}, set: []}`)
	f.await(t, claim, ready, field("status.tags", map[string]any{}))
	f.expect(t, f.child(xr, "part"), field("spec.tags", map[string]any{}), field("spec.set[0]", nil))
	f.expectRest(xr)

	f.patch(t, claim, `spec: {tags: {a: b}}`)
	f.await(t, claim, ready, field("status.tags.a", "b"))
	f.patch(t, claim, `spec: {tags: null, set: null}`)
	f.await(t, claim, ready, field("status.tags", nil))
	f.expect(t, f.child(xr, "part"), field("spec.tags", nil))
	f.expectRest(xr)
}

func TestTrackingMetadataStaysOnTheClaim(t *testing.T) {
	f := isolate(t)
	f.simple()
	claim := f.put(`
apiVersion: GROUP/v1
kind: Widget
metadata:
  name: a
  namespace: NS
  labels: {team: shop, app.kubernetes.io/instance: x, argocd.argoproj.io/instance: x, kustomize.toolkit.fluxcd.io/name: x}
  annotations: {note: kept, argocd.argoproj.io/tracking-id: x, meta.helm.sh/release-name: x}
spec: {}`)
	f.await(t, claim, ready)
	xr := f.compositeOf(claim)
	f.expect(t, xr,
		field("metadata.labels", map[string]any{
			"team": "shop", object.LabelComposite: xr.Name, object.LabelClaimName: "a", object.LabelClaimNamespace: f.ns,
		}),
		field("metadata.annotations.note", "kept"),
		field("metadata.annotations[argocd.argoproj.io/tracking-id]", nil),
		field("metadata.annotations[meta.helm.sh/release-name]", nil))
}

func TestClaimCannotTakeAnothersComposite(t *testing.T) {
	f := isolate(t)
	f.simple()
	victim, theirs := f.readyClaim("victim", "size: big")
	claim, own := f.readyClaim("thief", "size: small")
	before := f.expect(t, theirs)

	f.patch(t, claim, fmt.Sprintf(`spec: {resourceRef: {name: %s}}`, theirs.Name))
	f.await(t, claim, condition("Synced", "False", theirs.Name, "bound to another claim"), field("status.size", "small"))
	f.patch(t, claim, `spec: {resourceRef: {name: fresh}}`)
	f.await(t, claim, condition("Synced", "False", own.Name))
	f.patch(t, claim, fmt.Sprintf(`spec: {resourceRef: {name: %s}}`, theirs.Name))

	f.delete(t, claim)
	f.awaitGone(t, claim, own, f.own("XWidget", "fresh"))
	f.expect(t, theirs, untouched(before))

	// Nor can it take the name once the composite is gone.
	squatter := f.claim("squatter", "resourceRef: "+toJSON(t, theirs.Value()))
	f.patch(t, victim, `metadata: {annotations: {crossplane.io/paused: "true"}}`)
	f.await(t, victim, condition("Synced", "False", "ReconcilePaused"))
	f.deleteBound(theirs, metav1.DeletePropagationBackground)
	f.await(t, squatter, condition("Synced", "False", "reserved for another claim"))
}

func TestClaimMachineryGivesNoPower(t *testing.T) {
	f := isolate(t)
	f.define()
	f.compose("", "", inResources(configMap("main", "", `{fromFieldPath: spec.name, toFieldPath: metadata.name}`, `{fromFieldPath: metadata.annotations}`)))
	_, victim := f.readyClaim("victim", "")
	theirs := f.expect(t, f.child(victim, "main"))
	loose := f.expect(t, f.put(`{apiVersion: v1, kind: ConfigMap, metadata: {name: loose, namespace: NS}, data: {a: b}}`))

	claim := f.put(fmt.Sprintf(`
apiVersion: GROUP/v1
kind: Widget
metadata:
  name: thief
  namespace: NS
  labels: {crossplane.io/composite: %s, crossplane.io/claim-name: victim}
  annotations: {tenon.dev/adopt: "true", other: x}
spec:
  name: loose
  claimRef: {apiVersion: GROUP/v1, kind: Widget, namespace: NS, name: victim}
  resourceRefs: [{apiVersion: v1, kind: ConfigMap, namespace: NS, name: %s}]`, victim.Name, theirs.GetName()))
	f.await(t, claim, condition("Ready", "False", "loose", "already exists"))
	xr := f.compositeOf(claim)
	f.expect(t, xr, field("spec.claimRef", claim.Value()), field("metadata.labels[crossplane.io/claim-name]", "thief"))

	f.patch(t, claim, fmt.Sprintf(`spec: {name: %s}`, theirs.GetName()))
	f.await(t, claim, condition("Ready", "False", "another object controls it"))
	f.delete(t, claim)
	f.awaitGone(t, claim, xr)
	f.expect(t, refTo(theirs), untouched(theirs))
	f.expect(t, refTo(loose), untouched(loose))
}

func TestClaimGoesAfterItsComposite(t *testing.T) {
	f := isolate(t)
	f.simple()
	claim, xr := f.readyClaim("a", "compositeDeletePolicy: Foreground")
	f.patch(t, claim, `metadata: {annotations: {crossplane.io/paused: "true"}}`)
	f.await(t, claim, condition("Synced", "False", "ReconcilePaused"))
	f.deleteBound(xr, metav1.DeletePropagationBackground)
	f.awaitGone(t, xr)

	f.delete(t, claim)
	f.patch(t, claim, `metadata: {annotations: {crossplane.io/paused: null}}`)
	f.awaitGone(t, claim, xr)
}

func TestDeletePolicies(t *testing.T) {
	f := isolate(t)
	f.simple()
	for _, policy := range []string{"Background", "Foreground"} {
		claim, xr := f.readyClaim("a", "compositeDeletePolicy: "+policy)
		child := f.child(xr, "main")
		f.patch(t, child, `metadata: {finalizers: [example.org/hold]}`)
		f.delete(t, claim)
		if policy == "Background" {
			f.awaitGone(t, claim, xr)
		} else {
			f.await(t, claim, condition("Ready", "False", "Deleting", child.Name, "example.org/hold"))
			f.expect(t, xr, condition("Ready", "False", "Deleting"))
		}
		f.patch(t, child, `metadata: {finalizers: null}`)
		f.awaitGone(t, claim, xr, child)
	}
}

func TestPausing(t *testing.T) {
	f := isolate(t)
	f.simple()
	claim, xr := f.readyClaim("a", "size: one")
	child := f.child(xr, "main")
	const pause, resume = `metadata: {annotations: {crossplane.io/paused: "true"}}`, `metadata: {annotations: {crossplane.io/paused: "false"}}`

	// A paused claim sends nothing down, and its composite goes on.
	f.patch(t, claim, pause)
	f.patch(t, claim, `spec: {size: two}`)
	f.await(t, claim, condition("Synced", "False", "ReconcilePaused"))
	f.patch(t, child, `data: {size: drifted}`)
	f.await(t, child, field("data.size", "one"))

	// A paused composite renders nothing, whatever its claim says.
	f.patch(t, xr, pause)
	f.patch(t, claim, resume)
	f.await(t, xr, field("spec.size", "two"), condition("Synced", "False", "ReconcilePaused"))
	f.await(t, claim, condition("CompositeSynced", "False", "ReconcilePaused"))
	f.expect(t, child, field("data.size", "one"))
	if ready(f.expect(t, claim)) == nil {
		t.Error("the claim is ready at a generation that was not rendered")
	}

	// Nor is it deleted.
	f.delete(t, claim)
	f.awaitGone(t, claim)
	f.awaitOwnIdle()
	f.expect(t, xr)
	f.patch(t, xr, resume)
	f.awaitGone(t, xr, child)
}

func TestExternalName(t *testing.T) {
	f := isolate(t)
	f.simple()
	const path = "metadata.annotations[crossplane.io/external-name]"
	claim := f.put(`{apiVersion: GROUP/v1, kind: Widget, metadata: {name: a, namespace: NS, annotations: {crossplane.io/external-name: first}}, spec: {}}`)
	xr := f.compositeOf(claim)
	f.await(t, xr, field(path, "first"))
	f.expect(t, f.child(xr, "main"), field(path, nil))

	f.patch(t, claim, `metadata: {annotations: {crossplane.io/external-name: second}}`)
	f.await(t, claim, field(path, "first"))
	f.patch(t, xr, `metadata: {annotations: {crossplane.io/external-name: third}}`)
	f.await(t, claim, field(path, "third"))
	f.expectRest(xr)
}

func TestCompositeDriftIsRepaired(t *testing.T) {
	f := isolate(t)
	f.simple()
	_, xr := f.readyClaim("a", "size: big, tags: {a: b}")
	f.patch(t, xr, `spec: {size: small, tags: {a: c}, extra: mine}`)
	f.await(t, xr, field("spec.size", "big"), field("spec.tags.a", "b"), field("spec.extra", "mine"))
}
