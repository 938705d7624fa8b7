package e2e

import (
	"regexp"
	"strings"
	"testing"

	"github.com/pkg/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tenon-dev/tenon/internal/core/object"
)

// vault is the template of a Secret, which may hold data, and is ready once it exists.
func vault(name string) string {
	return "\n- {name: " + name + ", readinessChecks: [{type: None}], " +
		"base: {apiVersion: v1, kind: Secret, metadata: {namespace: NS}}}\n"
}

// vaultIf is a pipeline that renders the Secret extra while a Graph's condition holds.
func vaultIf(condition string) string {
	return `
mode: Pipeline
pipeline:
- step: render
  functionRef: {name: function-graph}
  input:
    apiVersion: tenon.dev/v1alpha1
    kind: Graph
    resources:
    - {id: main, template: {apiVersion: v1, kind: Secret, metadata: {namespace: NS}}}
    - {id: extra, includeWhen: ["${` + condition + `}"], template: {apiVersion: v1, kind: Secret, metadata: {namespace: NS}}}
`
}

var consentLine = regexp.MustCompile(`tenon\.dev/allow-data-loss: "[^"]+"`)

// awaitConsentLine returns the line that an object's status asks for.
func (f *fixture) awaitConsentLine(r ref, texts ...string) string {
	f.t.Helper()
	o := f.await(f.t, r, condition("DeletionHeld", "True", append(texts, "ConsentRequired")...))
	return consentLine.FindString(object.ConditionOf(o.Object, "DeletionHeld").Message)
}

// consent puts on a Composition the line that its status asks for.
func (f *fixture) consent(composition ref) {
	f.t.Helper()
	f.patch(f.t, composition, "metadata: {annotations: {"+f.awaitConsentLine(composition)+"}}")
}

// deleteBound deletes a composite from under its claim.
func (f *fixture) deleteBound(xr ref, policy metav1.DeletionPropagation) {
	f.t.Helper()
	f.patch(f.t, xr, liftProtection)
	must(f.t, f.tryDelete(f.t, xr, policy))
}

func noCondition(conditionType string) check {
	return func(o *Object) error {
		if c := object.ConditionOf(o.Object, conditionType); c.Type != "" {
			return errors.Errorf("it has the condition %v", c)
		}
		return nil
	}
}

func TestPlatformsEditWaitsForOneConsent(t *testing.T) {
	f := isolate(t)
	f.define()
	both, one := inResources(vault("main")+vault("extra")), inResources(vault("main")+configMap("added", ""))
	composition := f.compose("", "", both)
	a, xr := f.readyClaim("a", "")
	b, _ := f.readyClaim("b", "")
	file := func(annotation, spec string) string {
		return f.expand(`
apiVersion: apiextensions.crossplane.io/v1
kind: Composition
metadata: {name: NS, annotations: {` + annotation + `}}
spec:
  compositeTypeRef: {apiVersion: GROUP/v1, kind: XWidget}
  writeConnectionSecretsToNamespace: NS
` + indent(spec, 2))
	}

	// The second time, the same edit is another change, and the consent that was left on does not cover it.
	last := ""
	for range 2 {
		extra := f.expect(t, f.child(xr, "extra"))
		planned := f.tenon(t, file(last, one), "plan", "-f", "-")
		line := consentLine.FindString(expectOutput(t, planned, 1, "2 held", "which needs consent"))
		f.put(file(last, one))
		if got := f.awaitConsentLine(composition, a.String(), b.String()); got != line || line == last {
			t.Fatalf("the Composition asks for %s, plan for %s, and the last was %s", got, line, last)
		}
		f.await(t, a, healthy, condition("DeletionHeld", "True", refTo(extra).String(), "another revision"))
		f.await(t, b, condition("DeletionHeld", "True"))
		if got := f.offeredConsent(composition, ""); got != line {
			t.Fatalf("status offers %s, and the Composition asks for %s", got, line)
		}
		if got, own := f.offeredConsent(a, f.ns), f.awaitConsentLine(a); got != own {
			t.Fatalf("status offers %s, and the claim asks for %s", got, own)
		}
		f.child(xr, "added")
		f.expectRest(xr)
		f.expect(t, refTo(extra), untouched(extra))

		revision := object.String(f.expect(t, composition).Object, "status", "currentRevision")
		expectOutput(t, f.tenon(t, file(line, one), "plan", "-f", "-"), 1, "2 to delete")
		f.put(file(line, one))
		f.awaitGone(t, refTo(extra))
		f.await(t, composition, noCondition("DeletionHeld"), field("status.currentRevision", revision))
		f.await(t, b, noCondition("DeletionHeld"))

		last = line
		f.put(file(last, both))
		f.child(f.compositeOf(b), "extra")
	}
}

// A label such as a chart's version makes a new revision of old content, and the old one may be past the history limit.
func TestConsentDoesNotCoverItsEditUnderOtherLabels(t *testing.T) {
	f := isolate(t)
	f.define()
	both, one := inResources(vault("main")+vault("extra")), inResources(vault("main"))
	composition := f.compose("", "", both)
	_, xr := f.readyClaim("a", "")
	release := func(version, spec string) {
		f.compose("", "version: "+version, "revisionHistoryLimit: 0\n"+spec)
	}
	release("a", one)
	first := f.awaitConsentLine(composition)
	extra := f.child(xr, "extra")
	f.consent(composition)
	f.awaitGone(t, extra)

	release("b", both)
	kept := f.expect(t, f.child(xr, "extra"))
	f.awaitOwnIdle()
	release("c", one)
	second := f.awaitConsentLine(composition)
	release("d", one)
	f.awaitOwnIdle()
	if got := f.awaitConsentLine(composition); second == first || got != second {
		t.Errorf("the edit asks for %s, its repetition for %s, and that under a new label for %s", first, second, got)
	}
	f.expect(t, refTo(kept), untouched(kept))
}

func TestConsentCoversOnlyTheSwitchesSoFar(t *testing.T) {
	f := isolate(t)
	f.define()
	f.compose("-whole", "", inResources(vault("main")+vault("extra")))
	lean := f.compose("-lean", "", inResources(vault("main")))
	claims, extras := map[string]ref{}, map[string]ref{}
	for _, name := range []string{"a", "b", "late", "enforced"} {
		claim, xr := f.readyClaim(name, "compositionRef: {name: NS-whole}")
		claims[name], extras[name] = claim, f.child(xr, "extra")
	}
	f.claim("a", "compositionRef: {name: NS-lean}")
	f.claim("b", "compositionRef: {name: NS-lean}")
	line := f.awaitConsentLine(lean, claims["a"].String(), claims["b"].String())
	if offered := f.offeredConsent(lean, ""); offered != line || strings.Count(line, "@") != 1 {
		t.Fatalf("the Composition asks for %s, and status offers %s", line, offered)
	}
	f.consent(lean)
	f.awaitGone(t, extras["a"], extras["b"])

	kept := f.expect(t, extras["late"])
	f.claim("late", "compositionRef: {name: NS-lean}")
	f.awaitConsentLine(lean, claims["late"].String())
	f.expect(t, extras["late"], sameAs(kept))

	// Plan's line covers the switch that it shows, and no other.
	enforce := f.expand(widgetXRD + "  enforcedCompositionRef: {name: NS-lean}\n")
	planned := expectOutput(t, f.tenon(t, enforce, "plan", "-f", "-"), 1, "1 held", "the switch from")
	f.patch(t, lean, "metadata: {annotations: {"+consentLine.FindString(planned)+"}}")
	f.put(enforce)
	f.awaitGone(t, extras["enforced"])
	f.awaitOwnIdle()
	f.expect(t, extras["late"], sameAs(kept))
}

func TestClassEditNeedsConsentAndTheAuthorsDoesNot(t *testing.T) {
	f := withClasses(t)
	composition := f.compose("-c", "", vaultIf("composite.spec.max > 6"))
	f.compositeClass("c", "c", "defaults: {region: north, max: 7}")
	f.claimClass("c", asDefault, "c", "")
	_, byClass := f.readyClaim("by-class", "")
	_, byAuthor := f.readyClaim("by-author", "max: 9")
	kept, dropped := f.expect(t, f.child(byClass, "extra")), f.child(byAuthor, "extra")

	edit := f.expand(`{apiVersion: GROUP/v1, kind: XWidgetClass, metadata: {name: c},
  spec: {compositionRef: {name: NS-c}, defaults: {region: north, max: 3}}}`)
	planned := expectOutput(t, f.tenon(t, edit, "plan", "-f", "-"), 1, "the claim's class")
	f.put(edit)
	f.await(t, byClass, condition("DeletionHeld", "True", "the claim's class"))
	f.awaitOwnIdle()
	f.claim("by-author", "max: 2")
	f.awaitGone(t, dropped)
	f.claim("by-class", "size: l")
	f.await(t, byClass, ready, field("spec.size", "l"))
	f.expect(t, refTo(kept), sameAs(kept))

	f.patch(t, composition, "metadata: {annotations: {"+consentLine.FindString(planned)+"}}")
	f.awaitGone(t, refTo(kept))
}

func TestNewDefaultNeedsConsent(t *testing.T) {
	f := isolate(t)
	xrd := func(field string) string {
		return strings.Replace(widgetXRD, "spec: {type: object, x-kubernetes-preserve-unknown-fields: true}",
			"spec: {type: object, properties: {lean: {type: boolean"+field+"}}}", 1)
	}
	f.put(xrd(""))
	composition := f.compose("", "", vaultIf("!composite.spec.?lean.orValue(false)"))
	claim, xr := f.readyClaim("a", "")
	extra := f.expect(t, f.child(xr, "extra"))

	planned := expectOutput(t, f.tenon(t, f.expand(xrd(", default: true")), "plan", "-f", "-"), 1, "an edit of the XRD")
	f.put(xrd(", default: true"))
	f.await(t, claim, condition("DeletionHeld", "True", "an edit of the XRD"))
	f.expect(t, refTo(extra), sameAs(extra))
	if got, want := f.awaitConsentLine(composition), consentLine.FindString(planned); got != want {
		t.Errorf("the Composition asks for %s, and plan for %s", got, want)
	}
}

func TestAuthorsEditCountsAfterARestart(t *testing.T) {
	t.Parallel()
	f := newCluster(t).fixture(t)
	f.define()
	f.compose("", "", vaultIf("composite.spec.extra"))
	claim, xr := f.readyClaim("a", "extra: true")
	direct := f.put(`{apiVersion: GROUP/v1, kind: XWidget, metadata: {name: direct}, spec: {extra: true}}`)
	extras := []ref{f.child(xr, "extra"), f.child(direct, "extra")}
	edit := f.expand(`{apiVersion: GROUP/v1, kind: XWidget, metadata: {name: direct}, spec: {extra: false}}`)
	f.await(t, direct, ready)
	expectOutput(t, f.tenon(t, edit, "plan", "-f", "-"), 1, "1 to delete")

	f.stopEngine()
	f.patch(t, claim, "spec: {extra: false}")
	f.put(edit)
	f.restartEngine(t)
	f.awaitGone(t, extras...)
}
