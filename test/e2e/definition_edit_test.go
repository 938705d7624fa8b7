package e2e

import (
	"net/http"
	"strings"
	"testing"

	"github.com/pkg/errors"
)

// withFields is the schema of a version whose spec has these properties.
func withFields(properties string) string {
	return "{type: object, properties: {spec: {type: object, properties: {" + properties + "}}}}"
}

const sizeField = "size: {type: string}"

var classPlurals = []string{"xwidgets", "widgets", "xwidgetclasses", "widgetclasses"}

func (f *fixture) awaitVersions(plurals []string, stored string, count int) {
	f.t.Helper()
	for _, plural := range plurals {
		f.await(f.t, f.crdNamed(plural), func(o *Object) error {
			versions, _ := o.Object["spec"].(map[string]any)["versions"].([]any)
			for _, item := range versions {
				if v, _ := item.(map[string]any); v["storage"] == true && v["name"] == stored && len(versions) == count {
					return nil
				}
			}
			return errors.Errorf("it does not have %d versions, with %s as the stored one", count, stored)
		})
	}
}

func TestCopyOfAVersionBecomesReferenceableAndBack(t *testing.T) {
	f := isolate(t)
	first := versionedXRD(xrdVersion("v1", referenceableVersion, sizeOnly)) + offeringClasses
	xrd := f.put(first)
	f.await(t, xrd, serving)
	f.compose("-a", "", inResources(configMap("a", "", sizePatch)))
	class := f.compositeClass("a", "a", "defaults: {size: s}")
	f.claimClass("standard", asDefault, "a", "")
	claim := f.claim("db", "")
	child := f.child(f.awaitClass(claim, "standard", "a"), "a")

	f.put(versionedXRD(xrdVersion("v1", servedVersion, sizeOnly), xrdVersion("v2", referenceableVersion, sizeOnly)) +
		offeringClasses)
	f.await(t, xrd, serving)
	f.awaitVersions(classPlurals, "v2", 2)
	f.claim("db", "size: m")
	f.await(t, child, field("data.size", "m"))
	f.awaitClass(f.claim("new", ""), "standard", "a")
	f.await(t, class, condition("Ready", "True"), field("status.claims", int64(2)))

	f.put(first)
	f.await(t, xrd, serving)
	f.awaitVersions(classPlurals, "v1", 1)
	f.claim("db", "size: l")
	f.await(t, child, field("data.size", "l"))
}

func TestEditThatOneCRDCannotTakeChangesNone(t *testing.T) {
	t.Parallel()
	const denial = `
{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicy, metadata: {name: NS}, spec: {
  matchConstraints: {resourceRules: [{apiGroups: [apiextensions.k8s.io], apiVersions: [v1], operations: [UPDATE],
    resources: [customresourcedefinitions], resourceNames: [widgets.GROUP]}]},
  validations: [{expression: "size(object.spec.versions) == 1 && !has(object.metadata.labels)", message: one version is enough}]}}
---
{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicyBinding, metadata: {name: NS},
  spec: {policyName: NS, validationActions: [Deny]}}`
	for name, tc := range map[string]struct{ obstacle, fields, rest, says string }{
		"the claim's schema": {"", ", classRef: {type: string}", offeringClasses, "properties[classRef]"},
		"a class's kind":     {strings.ReplaceAll(partCRD, "Part", "WidgetClass"), "", offeringClasses, "parts."},
		"admission":          {denial, "", "", "one version is enough"},
	} {
		t.Run(name, func(t *testing.T) {
			f := isolate(t)
			first := versionedXRD(xrdVersion("v1", referenceableVersion, withFields(sizeField)))
			xrd := f.put(first)
			f.compose("", "", inResources(configMap("a", "")))
			f.await(t, f.claim("before", ""), ready)
			if tc.obstacle != "" {
				f.put(tc.obstacle)
			}
			switch tc.obstacle {
			case "":
			case denial:
				eventually(t, func() error {
					return policyRefusal(f.tryPatch(t, f.crdNamed("widgets"), `metadata: {labels: {probe: "yes"}}`), tc.says)
				})
			default:
				f.await(t, f.crdNamed("parts"), condition("Established", "True"))
			}

			schema := withFields(sizeField + tc.fields)
			f.put(versionedXRD(xrdVersion("v1", servedVersion, schema), xrdVersion("v2", referenceableVersion, schema)) +
				tc.rest)
			f.await(t, xrd, established("False", tc.says, "still served"))
			f.await(t, f.claim("after", ""), ready)
			for _, plural := range []string{"xwidgets", "widgets"} {
				f.expect(t, f.crdNamed(plural), field("metadata.generation", int64(1)))
			}
			if _, err := f.tryGet(f.crdNamed("xwidgetclasses")); err == nil {
				t.Error("the composite classes have a CRD")
			}
		})
	}
}

// The engine cannot get past its first write, as if it had died there.
func TestEditIsInterruptedBetweenItsWrites(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	interrupt := func(f *fixture) (xrd ref, first string) {
		first = versionedXRD(xrdVersion("v1", referenceableVersion, withFields(sizeField)))
		xrd = f.put(first)
		f.compose("", "", inResources(configMap("a", "")))
		f.await(f.t, f.claim("before", ""), ready)
		f.await(f.t, f.crdNamed("widgets"), field(hasInstances, "true"))
		c.setInterceptor(func(r request, send func() (*http.Response, error)) (*http.Response, error) {
			if r.Verb == "patch" && r.Name == "widgets."+f.group && !strings.Contains(r.query, "dryRun") {
				return nil, errors.New("the connection is lost")
			}
			return send()
		})
		wider := withFields(sizeField + ", zone: {type: string, default: a}")
		f.put(versionedXRD(xrdVersion("v1", servedVersion, wider), xrdVersion("v2", referenceableVersion, wider)))
		f.awaitVersions([]string{"xwidgets"}, "v2", 2)
		c.restartEngine(f.t)
		f.await(f.t, f.claim("meanwhile", ""), ready)
		return xrd, first
	}

	t.Run("it is finished although a bad edit has followed", func(t *testing.T) {
		f := c.fixture(t)
		xrd, _ := interrupt(f)
		f.patch(t, xrd, specSchema(`{properties: {size: {type: whole}}}`))
		f.await(t, xrd, established("False", "InvalidDefinition"))
		c.setInterceptor(nil)
		c.restartEngine(t)
		f.awaitVersions([]string{"xwidgets", "widgets"}, "v2", 2)
		f.await(t, f.claim("after", ""), ready, field("spec.zone", "a"))
		f.expect(t, f.crdNamed("widgets"),
			field("spec.versions[1].schema.openAPIV3Schema.properties.spec.properties.claimRef", nil))
	})

	t.Run("going back is not held", func(t *testing.T) {
		f := c.fixture(t)
		xrd, first := interrupt(f)
		f.put(first)
		f.await(t, xrd, established("True"))
		c.setInterceptor(nil)
		f.awaitVersions([]string{"xwidgets", "widgets"}, "v1", 1)
		f.await(t, f.claim("after", ""), ready)
	})
}

func TestVersionThatWouldEraseAFieldIsHeld(t *testing.T) {
	f := isolate(t)
	first := xrdVersion("v1", referenceableVersion, withFields(sizeField))
	xrd := f.put(versionedXRD(first))
	f.compose("", "", inResources(configMap("a", "")))
	f.await(t, f.claim("db", "size: s"), ready)

	renamed := versionedXRD(first, xrdVersion("v2", servedVersion, withFields("capacity: {type: string}")))
	const erased, dropped = "spec.size is in v1 but not in v2", "spec.capacity is in v2 but not in v1"
	expectPlan(t, f.planOf(2, renamed), nil, erased, dropped, "served: false")
	if out := tenonOffline(t, f.expand(renamed), "validate", "-"); out.code == 0 || !strings.Contains(out.stdout, erased) {
		t.Errorf("validate: %+v", out)
	}
	f.put(renamed)
	f.patch(t, xrd, `metadata: {annotations: {tenon.dev/allow-breaking-change: "true"}}`)
	held := f.await(t, xrd, established("False", "BreakingChange", erased, dropped, "served: false"))
	f.await(t, f.claim("meanwhile", ""), ready)
	f.awaitVersions([]string{"xwidgets", "widgets"}, "v1", 1)

	f.allowBreaking(held)
	f.await(t, xrd, serving, established("True", erased))

	// The consent covers those two fields, and no third.
	f.put(strings.ReplaceAll(renamed, "{type: string}", "{type: string, description: How big.}"))
	f.await(t, xrd, serving)
	f.put(strings.Replace(renamed, sizeField, sizeField+", zone: {type: string}", 1))
	f.await(t, xrd, established("False", "spec.zone is in v1 but not in v2"))
}

func TestNewXRDWithVersionsThatEraseAFieldIsHeld(t *testing.T) {
	f := isolate(t)
	xrd := f.put(versionedXRD(xrdVersion("v1", referenceableVersion, withFields(sizeField)),
		xrdVersion("v2", servedVersion, withFields(""))))
	held := f.await(t, xrd, established("False", "spec.size is in v1 but not in v2"), condition("Offered", "False"))
	if _, err := f.tryGet(f.crdNamed("xwidgets")); err == nil {
		t.Error("the composites have a CRD")
	}
	f.allowBreaking(held)
	f.await(t, xrd, serving)
}

func TestEditWithAMistypedKeywordIsHeld(t *testing.T) {
	f := isolate(t)
	bounded := func(bound, rest string) string {
		return typedXRD("properties: {note: {type: string, const: x}, size: {type: integer, "+bound+"}}") + rest
	}
	xrd := f.put(bounded("maximum: 10", ""))
	f.compose("", "", inResources(configMap("a", "")))
	f.await(t, xrd, serving, established("True", "const is left out"))

	mistyped := bounded("maximun: 20", "  defaultCompositionRef: {name: absent}\n")
	expectPlan(t, f.planOf(2, mistyped), nil, "properties[size].maximun")
	f.put(mistyped)
	f.await(t, xrd, established("False", "properties[spec].properties[size].maximun", `did you mean "maximum"?`))
	must(t, policyRefusal(f.policyProbe("Widget", "size: 11"), "less than or equal to 10"))
	f.await(t, f.claim("meanwhile", ""), ready)

	f.put(bounded("maxLength: 20", ""))
	f.allowBreaking(f.await(t, xrd, established("False", "properties[size].maxLength", `did you mean "maximum"?`)))
	f.await(t, xrd, serving)

	// What is already there holds up no later edit, and the consent is spent.
	f.put(bounded("maxLength: 20, maximum: 30", ""))
	f.await(t, xrd, serving)
	f.put(bounded("maxLength: 20, maximun: 30", ""))
	f.await(t, xrd, established("False", "maximun"))
}

func TestPoliciesAndRolloutsGoOnWhileANewVersionIsHeld(t *testing.T) {
	f := isolateFastForwarded(t)
	s := newRolloutFixture(f, 1, "rollout: {waves: [1], soak: 0s}")
	xrd := f.put(strings.Replace(widgetXRD, "- name: v1", "- name: v2", 1))
	f.await(t, xrd, established("False", "stored version v1 is removed"))

	f.policy(policyWidgets + policySize)
	f.policyAwaitRefusal("size: 101", "at most 100 GB")
	s.edit("two", "rollout: {waves: [1], soak: 0s}")
	s.awaitEditions("two")
}

func TestRemovedVersionLeavesNoFieldManagerBehind(t *testing.T) {
	f := isolate(t)
	first := xrdVersion("v1", referenceableVersion, sizeOnly)
	xrd := f.put(versionedXRD(first, xrdVersion("v1beta1", servedVersion, sizeOnly)))
	f.compose("", "", inResources(configMap("a", "")))
	xr := f.atVersion(f.put(`{apiVersion: GROUP/v1beta1, kind: XWidget, metadata: {name: a}, spec: {size: s}}`), "v1")
	f.await(t, xr, ready)

	f.put(versionedXRD(first))
	f.await(t, xrd, serving)
	f.put(`{apiVersion: GROUP/v1, kind: XWidget, metadata: {name: a}, spec: {size: m}}`)
	f.await(t, xr, ready, field("spec.size", "m"))
}

func TestConditionsAreWrittenWhateverStatusDemands(t *testing.T) {
	f := isolate(t)
	xrd := f.put(versionedXRD(xrdVersion("v1", referenceableVersion, `{type: object,
  x-kubernetes-validations: [{rule: "!has(self.status) || self.status.size.startsWith('s')", message: only small ones}],
  properties: {spec: {type: object, properties: {size: {type: string}}},
    status: {type: object, required: [size], minProperties: 2, properties: {size: {type: string}},
      x-kubernetes-validations: [{rule: "self.size != 'slim'", message: never slim}]}}}`)))
	f.await(t, xrd, serving, established("True", "properties[status].required[0] is left out"))
	f.compose("", "", statusByTemplate)

	f.await(t, f.claim("good", "size: small"), ready, field("status.size", "small"))
	for size, rule := range map[string]string{"big": "only small ones", "slim": "never slim"} {
		claim := f.claim(size, "size: "+size)
		f.await(t, claim, condition("CompositeSynced", "False", rule))
		f.expect(t, f.compositeOf(claim), condition("Synced", "False", rule))
	}
}
