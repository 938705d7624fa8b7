package e2e

import (
	"encoding/json"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/pkg/errors"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/restmapper"
)

const (
	hasInstances = "metadata.annotations[tenon.dev/has-instances]"
	cascade      = `metadata: {annotations: {tenon.dev/cascade: "true"}}`
)

func (f *fixture) crdNamed(plural string) ref {
	return crdRef(plural + "." + f.group)
}

// serving checks that both kinds are served at the XRD's present generation.
func serving(o *Object) error {
	return verify(o, []check{
		condition("Established", "True", "WatchingCompositeResource"),
		condition("Offered", "True", "WatchingCompositeResourceClaim"),
		field("status.conditions[0].observedGeneration", o.GetGeneration()),
		field("status.conditions[1].observedGeneration", o.GetGeneration()),
	})
}

// specSchema is a patch that leaves an XRD one version, with this schema for spec.
func specSchema(schema string) string {
	return `spec: {versions: [{name: v1, served: true, referenceable: true, schema: {openAPIV3Schema: {type: object, properties: {spec: ` + schema + `}}}}]}`
}

// defineWithClaim defines the Widget kinds and gives them one ready claim.
func (f *fixture) defineWithClaim() (xrd, claim ref) {
	f.t.Helper()
	xrd = f.define()
	f.compose("", "", inResources(configMap("a", "")))
	claim = f.claim("one", "")
	f.await(f.t, claim, ready)
	return xrd, claim
}

func expectRefusal(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Fatalf("error = %v, want one that says %q", err, text)
	}
}

const sizedXRD = `
apiVersion: apiextensions.crossplane.io/v1
kind: CompositeResourceDefinition
metadata: {name: xwidgets.GROUP}
spec:
  group: GROUP
  names: {kind: XWidget, plural: xwidgets}
  claimNames: {kind: Widget, plural: widgets}
  versions:
  - name: v1
    served: true
    referenceable: true
    additionalPrinterColumns: [{name: SIZE, type: integer, jsonPath: .spec.size}]
    schema:
      openAPIV3Schema:
        type: object
        x-kubernetes-validations: [{rule: "!self.metadata.name.startsWith('tmp')", message: no temporary widgets}]
        properties:
          spec:
            type: object
            default: {zone: a}
            anyOf: [{required: [zone]}, {required: [region]}]
            allOf: [{properties: {size: {maximum: 100}}}]
            properties:
              size: {type: integer, default: 10, description: Size in gigabytes.}
              zone: {type: string}
              region: {type: string, const: north}
  - name: v1alpha1
    served: true
    referenceable: false
    schema:
      openAPIV3Schema:
        properties: {spec: {properties: {size: {type: integer}, zone: {type: string}, region: {type: string}}}}
`

func TestAuthorsSchemaIsEnforcedOnBothKinds(t *testing.T) {
	f := isolate(t)
	xrd := f.put(sizedXRD)
	f.await(t, xrd, serving, condition("Established", "True", "properties[region].const is left out"),
		field("status.controllers", value(t, f.expand(`{
			compositeResourceType: {apiVersion: GROUP/v1, kind: XWidget},
			compositeResourceClaimType: {apiVersion: GROUP/v1, kind: Widget}}`))))
	f.awaitEvent(t, xrd, "EstablishComposite", "const is left out")

	for _, head := range []string{"kind: XWidget, metadata: {", "kind: Widget, metadata: {namespace: NS, "} {
		for rest, refusal := range map[string]string{
			"name: tmp}":                             "no temporary widgets",
			"name: a}, spec: {}":                     "must validate at least one schema (anyOf)",
			"name: a}, spec: {zone: a, size: 101}":   "less than or equal to 100",
			"name: " + strings.Repeat("a", 64) + "}": "63",
		} {
			_, err := f.tryApply(t, parse(t, f.expand("{apiVersion: GROUP/v1, "+head+rest+"}"))[0])
			expectRefusal(t, err, refusal)
		}
		bare := f.put("{apiVersion: GROUP/v1, " + head + "name: bare}}")
		f.expect(t, bare, field("spec.zone", "a"), field("spec.size", int64(10)))
	}
}

func TestGeneratedKindsWorkWithKubectl(t *testing.T) {
	f := isolate(t)
	f.await(t, f.put(sizedXRD), serving)
	f.compose("", "", inResources(configMap("a", "")))

	// A claim made at an older version is reconciled at the referenceable one.
	old := f.put(`{apiVersion: GROUP/v1alpha1, kind: Widget, metadata: {name: old, namespace: NS}, spec: {zone: b}}`)
	f.await(t, old, ready, field("spec.resourceRef.apiVersion", f.group+"/v1"))
	f.expect(t, f.compositeOf(old), field("spec.zone", "b"))

	for plural, want := range map[string][]string{
		"widgets":  {"Name", "SIZE", "SYNCED", "READY", "HEALTHY", "CONNECTION-SECRET", "AGE"},
		"xwidgets": {"Name", "SIZE", "SYNCED", "READY", "HEALTHY", "COMPOSITION", "COMPOSITIONREVISION", "AGE"},
	} {
		raw, err := f.discovery.RESTClient().Get().AbsPath("/apis", f.group, "v1", plural).
			SetHeader("Accept", "application/json;as=Table;v=v1;g=meta.k8s.io").DoRaw(t.Context())
		must(t, err)
		var table metav1.Table
		must(t, json.Unmarshal(raw, &table))
		var got []string
		for _, c := range table.ColumnDefinitions {
			got = append(got, c.Name)
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("columns of %s:\n%s", plural, diff)
		}
		if diff := cmp.Diff([]any{10.0, "True", "True"}, table.Rows[0].Cells[1:4]); diff != "" {
			t.Errorf("cells of %s:\n%s", plural, diff)
		}
	}

	for category, plural := range map[string]string{"claim": "widgets", "composite": "xwidgets"} {
		found, _ := restmapper.NewDiscoveryCategoryExpander(f.discovery).Expand(category)
		if !slices.Contains(found, schema.GroupResource{Group: f.group, Resource: plural}) {
			t.Errorf("category %s lacks %s", category, plural)
		}
	}

	// This document is what kubectl explain reads.
	eventually(t, func() error {
		raw, err := f.discovery.RESTClient().Get().AbsPath("/openapi/v3/apis", f.group, "v1").DoRaw(t.Context())
		if n := strings.Count(string(raw), "Size in gigabytes."); err == nil && n != 2 {
			return errors.Errorf("%d kinds describe spec.size, want 2", n)
		}
		return err
	})
}

func TestClaimNamesCanOnlyBeAdded(t *testing.T) {
	f := isolate(t)
	xrd := f.put(strings.Replace(widgetXRD, "  claimNames: {kind: Widget, plural: widgets}\n", "", 1))
	f.await(t, xrd, condition("Established", "True"), condition("Offered", ""),
		field("metadata.finalizers", []any{"defined.apiextensions.crossplane.io"}))

	f.patch(t, xrd, `spec: {claimNames: {kind: Widget, plural: widgets}}`)
	f.await(t, xrd, serving)
	f.compose("", "", inResources(configMap("a", "")))
	f.await(t, f.claim("one", ""), ready)

	for _, edit := range []string{
		"claimNames: null", "claimNames: {kind: Gadget}", "names: {kind: XGadget}", "group: example.net", "scope: Cluster",
	} {
		expectRefusal(t, f.tryPatch(t, xrd, "spec: {"+edit+"}"), "immutable")
	}
}

func TestGeneratedCRDsFollowTheirXRD(t *testing.T) {
	f := isolate(t)
	xrd, crd := f.define("metadata: {labels: {b: spec}, annotations: {note: x, tenon.dev/has-instances: \"true\"}}"),
		f.crdNamed("widgets")
	f.patch(t, xrd, `metadata: {labels: {a: own, b: own}}`)
	f.await(t, crd, field("metadata.labels", value(t, "{a: own, b: spec}")), field("metadata.annotations.note", "x"),
		field(hasInstances, nil))

	f.patch(t, crd, `{metadata: {labels: {a: edited, theirs: kept}, ownerReferences: null}, spec: {names: {categories: null}}}`)
	f.await(t, crd, field("metadata.labels.a", "own"), field("spec.names.categories", []any{"claim"}),
		field("metadata.ownerReferences[0].name", xrd.Name))

	f.patch(t, xrd, `{metadata: {labels: null}, spec: {metadata: null}}`)
	f.await(t, crd, field("metadata.labels", value(t, "{theirs: kept}")), field("metadata.annotations.note", nil))

	for _, crd := range []ref{crd, f.crdNamed("xwidgets")} {
		before := f.expect(t, crd)
		f.delete(t, crd)
		f.await(t, crd, condition("Established", "True"), func(o *Object) error {
			if o.GetUID() == before.GetUID() {
				return errors.New("it is still the old CRD")
			}
			return nil
		})
	}
	f.compose("", "", inResources(configMap("a", "")))
	f.await(t, f.claim("one", ""), ready)
}

func TestCollidingNamesAreReportedNotTakenOver(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct{ plural, kind, condition, says string }{
		"composite's plural": {"xwidgets", "XWidget", "Established", "was not generated from this XRD"},
		"claim's plural":     {"widgets", "Widget", "Offered", "was not generated from this XRD"},
		"composite's kind":   {"others", "XWidget", "Established", "is already in use"},
		"claim's kind":       {"others", "Widget", "Offered", "is already in use"},
	} {
		t.Run(name, func(t *testing.T) {
			f := isolate(t)
			theirs := f.put(strings.NewReplacer("parts", tc.plural, "Part", tc.kind).Replace(partCRD))
			before := f.await(t, theirs, condition("Established", "True"))
			conflict := []check{
				condition(tc.condition, "False", "NameConflict", tc.says), condition("Offered", "False", "NameConflict"),
			}

			xrd := f.define()
			f.await(t, xrd, conflict...)
			f.patch(t, xrd, cascade)
			f.delete(t, xrd)
			f.awaitGone(t, xrd)
			f.expect(t, theirs, untouched(before))

			f.await(t, f.define(), conflict...)
			f.delete(t, theirs)
			f.await(t, xrd, serving)
		})
	}
}

func TestInvalidXRDSaysWhyAndCanBeDeleted(t *testing.T) {
	f := isolate(t)
	misnamed := f.put(strings.Replace(widgetXRD, "name: xwidgets.GROUP", "name: wrong.GROUP", 1))
	f.await(t, misnamed, condition("Established", "False", "InvalidDefinition", "metadata.name"),
		condition("Offered", "False"))
	f.awaitEvent(t, misnamed, "EstablishComposite", "metadata.name")

	samePlural := f.put(strings.Replace(widgetXRD, "plural: widgets", "plural: xwidgets", 1))
	f.await(t, samePlural, condition("Established", "True"), condition("Offered", "False", "spec.claimNames.plural"))

	crd := f.expect(t, f.crdNamed("xwidgets"))
	f.delete(t, misnamed)
	f.awaitGone(t, misnamed)
	f.expect(t, refTo(crd), sameAs(crd))
	f.delete(t, samePlural)
	f.awaitGone(t, samePlural, refTo(crd))
}

func TestXRDWithInstancesCannotBeDeleted(t *testing.T) {
	f := isolate(t)
	xrd, claim := f.defineWithClaim()
	guarded := map[ref]string{
		xrd: "tenon.dev/cascade=true", f.crdNamed("xwidgets"): "delete the XRD", f.crdNamed("widgets"): "delete the XRD",
	}
	for r, advice := range guarded {
		f.await(t, r, field(hasInstances, "true"))
		for _, policy := range []metav1.DeletionPropagation{
			metav1.DeletePropagationBackground, metav1.DeletePropagationForeground, metav1.DeletePropagationOrphan,
		} {
			err := f.tryDelete(t, r, policy)
			expectRefusal(t, err, advice)
			if !apierrors.IsForbidden(err) {
				t.Errorf("error = %v, want Forbidden", err)
			}
		}
	}

	f.patch(t, xrd, `metadata: {annotations: null}`)
	f.await(t, xrd, field(hasInstances, "true"))

	f.delete(t, claim)
	f.await(t, xrd, field(hasInstances, nil))
	f.delete(t, xrd)
	f.awaitGone(t, slices.Collect(maps.Keys(guarded))...)
}

func TestCascadeDeletesClaimsThenCompositesThenCRDs(t *testing.T) {
	t.Parallel()
	for _, policy := range []metav1.DeletionPropagation{
		metav1.DeletePropagationBackground, metav1.DeletePropagationForeground,
	} {
		t.Run(string(policy), func(t *testing.T) {
			f := isolate(t)
			xrd, claim := f.defineWithClaim()
			child := f.child(f.compositeOf(claim), "a")
			unclaimed := f.await(t, f.put(`{apiVersion: GROUP/v1, kind: XWidget, metadata: {name: alone}, spec: {}}`), ready)
			f.await(t, xrd, field(hasInstances, "true"))
			claimCRD := f.expect(t, f.crdNamed("widgets"))
			f.patch(t, claim, `metadata: {finalizers: [finalizer.apiextensions.crossplane.io, example.org/hold]}`)
			f.patch(t, refTo(unclaimed), `metadata: {finalizers: [composite.apiextensions.crossplane.io, example.org/hold]}`)
			onlyHeld := field("metadata.finalizers", []any{"example.org/hold"})

			f.patch(t, xrd, cascade)
			must(t, f.tryDelete(t, xrd, policy))
			f.await(t, xrd, condition("Established", "False", "TerminatingCompositeResource", "waiting for the claims"),
				condition("Offered", "False", "TerminatingCompositeResourceClaim"))
			f.await(t, claim, onlyHeld)
			f.expect(t, refTo(unclaimed), sameAs(unclaimed))

			f.patch(t, claim, `metadata: {finalizers: null}`)
			f.await(t, refTo(unclaimed), onlyHeld)
			f.expect(t, refTo(claimCRD), sameAs(claimCRD))

			f.patch(t, refTo(unclaimed), `metadata: {finalizers: null}`)
			f.awaitGone(t, xrd, child, f.crdNamed("widgets"), f.crdNamed("xwidgets"))
		})
	}
}

func TestOrphanedCRDsAreAdoptedByTheirXRDsSuccessor(t *testing.T) {
	f := isolate(t)
	xrd, claim := f.defineWithClaim()
	before := []*Object{
		f.expect(t, claim), f.expect(t, f.compositeOf(claim)), f.expect(t, f.crdNamed("widgets")),
		f.expect(t, f.crdNamed("xwidgets")),
	}
	f.patch(t, xrd, cascade)
	must(t, f.tryDelete(t, xrd, metav1.DeletePropagationOrphan))
	f.awaitGone(t, xrd)
	f.expect(t, f.crdNamed("xwidgets"), field("metadata.ownerReferences", nil))

	successor := f.await(t, f.define(), serving, field(hasInstances, "true"))
	f.expect(t, f.crdNamed("xwidgets"), field("metadata.ownerReferences[0].uid", string(successor.GetUID())))
	for _, o := range before {
		f.expect(t, refTo(o), sameAs(o))
	}
	f.await(t, f.claim("one", "size: 2"), ready)
}

func TestModernScopesAreServed(t *testing.T) {
	f := isolate(t)
	for _, scope := range []string{"Namespaced", "Cluster"} {
		xrd := f.put(strings.Replace(widgetXRD, "claimNames: {kind: Widget, plural: widgets}", "scope: "+scope, 1))
		f.await(t, xrd, condition("Established", "True"))
		f.expect(t, f.crdNamed("xwidgets"), field("spec.scope", scope),
			field(
				"spec.versions[0].schema.openAPIV3Schema.properties.spec."+
					"properties.crossplane.properties.compositionUpdatePolicy.default", "Automatic"))
		expectRefusal(t, f.tryPatch(t, xrd, `spec: {claimNames: {kind: Widget, plural: widgets}}`), "needs scope LegacyCluster")
		f.delete(t, xrd)
		f.awaitGone(t, xrd)
	}
}

// The steps restart the engine or interfere with it, so they take turns on a
// cluster of their own.
func TestDefinitionsAcrossRestarts(t *testing.T) {
	t.Parallel()
	c := newCluster(t)

	t.Run("settled definitions and revisions cause no request", func(t *testing.T) {
		f := c.fixture(t)
		f.await(t, f.put(sizedXRD), serving)
		f.compose("", "", inResources(configMap("a", "")))
		f.await(t, f.claim("one", "zone: a"), ready)
		f.await(t, f.compose("-broken", "", inResources(configMap("a", "", "{type: Nonsense}"))), condition("Valid", "False"))
		c.expectQuietRestart(t, c.restartEngine)
	})

	t.Run("the last valid definition outlives a bad edit", func(t *testing.T) {
		f := c.fixture(t)
		xrd, _ := f.defineWithClaim()
		for name, tc := range map[string]struct{ edit, reason, says string }{
			"schema":  {specSchema(`{properties: {size: {type: whole}}}`), "InvalidDefinition", "properties[size].type"},
			"version": {strings.Replace(specSchema("{}"), "v1", "v2", 1), "BreakingChange", "stored version v1 is removed"},
		} {
			f.patch(t, xrd, tc.edit)
			f.await(t, xrd, condition("Established", "False", tc.reason, tc.says, "still served"),
				condition("Offered", "False", "still served"),
				field("status.controllers.compositeResourceType.apiVersion", f.group+"/v1"))
			f.await(t, f.claim(name+"-before", ""), ready)
			c.restartEngine(t)
			f.await(t, f.claim(name+"-after", ""), ready)
		}
		f.patch(t, xrd, specSchema(`{properties: {size: {type: integer}}}`))
		f.await(t, xrd, serving)
	})

	t.Run("a delete that gets past the policy is held", func(t *testing.T) {
		c.setInterceptor(func(r request, send func() (*http.Response, error)) (*http.Response, error) {
			if r.Verb == "patch" && r.Resource == "compositeresourcedefinitions" {
				return nil, errors.New("the mark is lost")
			}
			return send()
		})
		f := c.fixture(t)
		xrd, claim := f.defineWithClaim()
		before := f.expect(t, claim)
		f.delete(t, xrd)
		f.await(t, xrd, condition("Established", "False", "DeletionHeld", "tenon.dev/cascade=true"))
		c.setInterceptor(nil)

		c.restartEngine(t)
		f.await(t, f.claim("one", "size: 2"), ready, sameAs(before))
		f.patch(t, xrd, cascade)
		f.awaitGone(t, xrd, f.crdNamed("widgets"), f.crdNamed("xwidgets"))
	})

	t.Run("without the policy a foreground delete finishes", func(t *testing.T) {
		f := c.fixture(t)
		xrd, claim := f.defineWithClaim()
		f.await(t, xrd, field(hasInstances, "true"))
		f.patch(t, claim, `metadata: {annotations: {crossplane.io/paused: "true"}}`)
		f.await(t, claim, condition("Synced", "False", "ReconcilePaused"))
		f.delete(t, ref{
			APIVersion: "admissionregistration.k8s.io/v1", Kind: "ValidatingAdmissionPolicyBinding",
			Name: "definition-in-use.tenon.dev",
		})
		eventually(t, func() error { return f.tryDelete(t, xrd, metav1.DeletePropagationForeground) })

		f.awaitGone(t, f.crdNamed("xwidgets"))
		f.patch(t, claim, `metadata: {annotations: null}`)
		f.awaitGone(t, f.crdNamed("widgets"), xrd)
	})
}
