package e2e

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tenon-dev/tenon/internal/core/object"
)

// modernXRD returns a v2 XRD for a kind that takes any spec and any status.
func modernXRD(kind, spec string) string {
	plural := strings.ToLower(kind) + "s"
	return strings.NewReplacer("crossplane.io/v1", "crossplane.io/v2", "XWidget", kind, "xwidgets", plural,
		"claimNames: {kind: Widget, plural: widgets}", spec).Replace(widgetXRD)
}

func (f *fixture) defineModern(kind, spec string) ref {
	f.t.Helper()
	xrd := f.put(modernXRD(kind, spec))
	f.await(f.t, xrd, condition("Established", "True"))
	return xrd
}

// composeFor applies a pipeline of one patch-and-transform step for a kind.
func (f *fixture) composeFor(kind, resources string) {
	f.t.Helper()
	f.put(`
apiVersion: apiextensions.crossplane.io/v1
kind: Composition
metadata: {name: NS-` + strings.ToLower(kind) + `}
spec:
  compositeTypeRef: {apiVersion: GROUP/v1, kind: ` + kind + `}
` + indent(inPipeline(resources), 2))
}

func (f *fixture) namespacedComposite(kind, name, spec string) ref {
	f.t.Helper()
	return f.put(`{apiVersion: GROUP/v1, kind: ` + kind + `, metadata: {name: ` + name + `, namespace: NS}, spec: {` + spec + `}}`)
}

func TestScopeExample(t *testing.T) {
	f := isolate(t)
	f.applyExample(t, "namespaced", "definition.yaml", "composition.yaml", "cache.yaml")
	cache := ref{APIVersion: "apps.example.org/v1alpha1", Kind: "Cache", Namespace: "default", Name: "sessions"}
	f.await(t, cache, ready)
	settings := f.child(cache, "settings")
	f.expect(t, settings, field("data.maxmemory", "128mb"))
	f.await(t, cache, field("status.settings", settings.Name))
	f.await(t, ref{APIVersion: "v1", Kind: "Secret", Namespace: "default", Name: "sessions-connection"},
		secretData(map[string]string{"port": "6379"}))
}

func TestScopeVersionsDifferOnlyInTheDefault(t *testing.T) {
	f := isolate(t)
	crd := f.expect(t, ref{
		APIVersion: "apiextensions.k8s.io/v1", Kind: "CustomResourceDefinition",
		Name: "compositeresourcedefinitions.apiextensions.crossplane.io",
	})
	var schemas []map[string]any
	var defaults []string
	for _, v := range object.Slice(crd.Object, "spec", "versions") {
		version, _ := v.(map[string]any)
		fields := object.Map(version, "schema", "openAPIV3Schema", "properties")
		scope := object.Map(fields, "spec", "properties", "scope")
		schemas, defaults = append(schemas, fields), append(defaults, object.String(scope, "default"))
		delete(scope, "default")
	}
	if diff := cmp.Diff([]string{"LegacyCluster", "Namespaced"}, defaults) + cmp.Diff(schemas[0], schemas[1]); diff != "" {
		t.Error(diff)
	}

	for _, spec := range []string{
		"claimNames: {kind: Widget, plural: widgets}", "scope: Cluster\n  connectionSecretKeys: [a]",
	} {
		_, err := f.tryApply(t, parse(t, f.expand(modernXRD("XWidget", spec)))[0])
		if !apierrors.IsInvalid(err) || !strings.Contains(err.Error(), "needs scope LegacyCluster") {
			t.Errorf("%s gives %v", spec, err)
		}
	}
}

func TestScopeLegacyThroughV2(t *testing.T) {
	f := isolate(t)
	xrd := f.define("connectionSecretKeys: [a]", "defaultCompositeDeletePolicy: Foreground")
	f.compose("", "", inResources(configMap("a", "")))
	claim, _ := f.readyClaim("a", "")
	before := f.await(t, xrd, field("metadata.annotations[tenon.dev/has-instances]", "true"))

	v2 := xrd
	v2.APIVersion = "apiextensions.crossplane.io/v2"
	f.patch(t, v2, `{metadata: {annotations: {note: x}}, spec: {defaultCompositionUpdatePolicy: Manual}}`)
	eventually(t, func() error {
		_, err := f.served(t, v2).Update(t.Context(), f.expect(t, v2), metav1.UpdateOptions{})
		return err
	})
	object.Set(before.Object, "Manual", "spec", "defaultCompositionUpdatePolicy")
	f.expect(t, xrd, field("spec", before.Object["spec"]))
	f.await(t, f.claim("b", ""), ready)

	expectRefusal(t, f.tryDelete(t, v2, metav1.DeletePropagationBackground), "still has claims")
	f.expect(t, claim)
	f.patch(t, v2, `metadata: {annotations: {tenon.dev/cascade: "true"}}`)
	f.delete(t, v2)
	f.awaitGone(t, xrd)
}

func TestScopeNamespaced(t *testing.T) {
	f, other := isolate(t), shared.fixture(t)
	f.expect(t, f.defineModern("XWidget", ""), field("spec.scope", "Namespaced"))
	f.composeFor("XWidget", other.expand(configMap("a", "", sizePatch, `{type: ToCompositeFieldPath, fromFieldPath: data.size, toFieldPath: status.size}`))+twoValues)
	xr := f.namespacedComposite("XWidget", "w",
		"size: s, writeConnectionSecretToRef: {name: out, namespace: "+other.ns+"}")
	f.await(t, xr, ready, field("status.size", "s"), field("spec.crossplane.compositionRef.name", f.ns+"-xwidget"),
		field("spec.resourceRefs", nil))

	child, secret := f.child(xr, "a"), f.core("Secret", "out")
	f.expect(t, child, field("metadata.namespace", f.ns), field("metadata.labels[crossplane.io/composite]",
		"w"), ownedBy("w"))
	f.await(t, secret, secretData(map[string]string{"a": "1", "b": "2"}), ownedBy("w"))
	f.awaitCount(other.core("ConfigMap", ""), 0)
	f.awaitCount(other.core("Secret", ""), 0)
	f.expectRest(xr)

	// A composite of the same name in another namespace is another composite.
	twin := f.apply(t, `{apiVersion: `+f.group+`/v1, kind: XWidget, metadata: {name: w, namespace: `+other.ns+`}, spec: {size: m}}`)
	f.await(t, twin, ready, field("status.size", "m"))

	f.patch(t, xr, `spec: {size: l}`)
	f.await(t, xr, ready, field("status.size", "l"))
	f.delete(t, child)
	f.await(t, child, field("data.size", "l"))

	must(t, f.tryDelete(t, xr, metav1.DeletePropagationForeground))
	f.awaitGone(t, xr, child, secret)
	f.expect(t, f.child(twin, "a"), field("data.size", "m"))
}

func TestScopeNamespacedCannotReachOut(t *testing.T) {
	f, other := isolate(t), shared.fixture(t)
	f.put(partCRD)
	f.defineModern("XWidget", "")
	f.composeFor("XWidget", configMap("a", ""))
	xr := f.namespacedComposite("XWidget", "w", "")
	uid := string(f.await(t, xr, ready).GetUID())
	own := f.expect(t, f.child(xr, "a"))

	// Both look like the composite's, as if restored, and resourceRefs names them.
	looks := `labels: {crossplane.io/composite: w}, annotations: {crossplane.io/composition-resource-name: old}`
	theirs := f.expect(t, other.put(`{apiVersion: v1, kind: ConfigMap, metadata: {name: theirs, namespace: NS, `+looks+`}}`))
	global := f.expect(t, f.put(`{apiVersion: GROUP/v1, kind: Part, metadata: {name: global, `+looks+`}}`))
	// This one names the composite as its controller, under a kind that the
	// garbage collector cannot look up.
	impostor := other.put(`{apiVersion: v1, kind: ConfigMap, metadata: {name: impostor, namespace: NS,
  labels: {crossplane.io/composite: w}, annotations: {crossplane.io/composition-resource-name: a}, ownerReferences: [
    {apiVersion: example.org/v1, kind: Unknown, name: w, uid: ` + uid + `, controller: true}]}}`)
	stray := f.expect(t, impostor)

	requests := other.recordOwn()
	f.patch(t, xr, f.expand(`spec: {crossplane: {resourceRefs: [
  {apiVersion: v1, kind: ConfigMap, name: theirs, namespace: `+other.ns+`}, {apiVersion: GROUP/v1, kind: Part, name: global}]}}`))
	f.await(t, xr, ready, field("spec.crossplane.resourceRefs", value(t, `[{apiVersion: v1, kind: ConfigMap, name: `+own.GetName()+`}]`)))
	f.expectRest(xr)
	for _, o := range []*Object{theirs, global, stray} {
		f.expect(t, refTo(o), untouched(o))
	}
	if got := requests(); len(got) > 0 {
		t.Errorf("the engine reached into another namespace: %v", got)
	}

	f.composeFor("XWidget", configMap("a", "")+part("global", ""))
	f.await(t, xr, condition("Synced", "False", "cannot compose the cluster-scoped kind Part"))
	f.awaitCount(f.own("Part", ""), 1)
}

func TestScopeCluster(t *testing.T) {
	f := isolate(t)
	f.put(partCRD)
	f.defineModern("XWidget", "scope: Cluster")
	f.composeFor("XWidget", configMap("a", "", sizePatch)+twoValues+part("b", ""))
	xr := f.put(`{apiVersion: GROUP/v1, kind: XWidget, metadata: {name: w}, spec: {size: s, writeConnectionSecretToRef: {name: out, namespace: NS}}}`)
	f.await(t, xr, condition("Ready", "False", "Unready resources: b"))
	a, b, secret := f.child(xr, "a"), f.child(xr, "b"), f.core("Secret", "out")
	f.markReady(b)
	f.await(t, xr, ready, field("spec.resourceRefs", nil))
	f.expect(t, a, field("metadata.namespace", f.ns), field("data.size", "s"))
	f.await(t, secret, secretData(map[string]string{"a": "1", "b": "2"}))
	f.expectRest(xr)

	f.delete(t, xr)
	f.awaitGone(t, xr, a, b, secret)
}

func TestScopeNestedWithUsage(t *testing.T) {
	f := isolate(t)
	f.defineModern("Outer", "")
	f.defineModern("Inner", "")
	f.composeFor("Inner", configMap("leaf", "", sizePatch))
	f.composeFor("Outer", configMap("user", "")+`
- name: inner
  base: {apiVersion: GROUP/v1, kind: Inner, metadata: {namespace: elsewhere}, spec: {crossplane: {compositionRef: {name: NS-inner}}}}
  patches: [{fromFieldPath: spec.size}]
- name: usage
  base:
    apiVersion: protection.crossplane.io/v1beta1
    kind: Usage
    spec:
      of: {apiVersion: GROUP/v1, kind: Inner, resourceSelector: {matchControllerRef: true}}
      by: {apiVersion: v1, kind: ConfigMap, resourceSelector: {matchControllerRef: true}}
`)
	outer := f.namespacedComposite("Outer", "o", "size: s")
	f.await(t, outer, ready)
	inner, user, usage := f.child(outer, "inner"), f.child(outer, "user"), f.child(outer, "usage")
	leaf := f.child(inner, "leaf")
	f.expect(t, leaf, field("data.size", "s"), field("metadata.labels[crossplane.io/composite]", "o"))
	f.awaitInUse(inner, user.Name)
	f.expectRest(outer)

	f.delete(t, outer)
	f.awaitGone(t, outer, user, usage, inner, leaf)
}

func TestScopeChangesWhenTheXRDIsCreatedAgain(t *testing.T) {
	f := isolate(t)
	f.composeFor("XWidget", configMap("a", ""))
	for _, scope := range []string{"Namespaced", "Cluster", "Namespaced", "LegacyCluster"} {
		xrd := f.defineModern("XWidget", "scope: "+scope)
		xr := f.own("XWidget", "w")
		if scope == "Namespaced" {
			xr.Namespace = f.ns
		}
		// Discovery may show the former scope for a moment.
		eventually(t, func() error {
			o := parse(t, f.expand(`{apiVersion: GROUP/v1, kind: XWidget, metadata: {name: w}, spec: {}}`))[0]
			o.SetNamespace(xr.Namespace)
			_, err := f.tryApply(t, o)
			return err
		})
		f.await(t, xr, ready)
		child := f.child(xr, "a")

		f.patch(t, xrd, `metadata: {annotations: {tenon.dev/cascade: "true"}}`)
		f.delete(t, xr)
		f.awaitGone(t, xr, child)
		f.delete(t, xrd)
		f.awaitGone(t, xrd)
	}
}
