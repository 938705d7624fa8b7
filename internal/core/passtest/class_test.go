package passtest

import (
	"strings"
	"testing"

	"github.com/tenon-dev/tenon/internal/core/deletion"
	"github.com/tenon-dev/tenon/internal/core/object"
)

func TestConsentCoversOneEditOfAClass(t *testing.T) {
	compositeClass := func(w *world, name, replica string) {
		w.apply(object.Ref{APIVersion: claimRef.APIVersion, Kind: "XWidgetClass", Name: name},
			"spec: {compositionRef: {name: main}, defaults: {replica: "+replica+"}}")
	}
	claimClass := func(w *world, name, spec string) {
		w.apply(object.Ref{APIVersion: claimRef.APIVersion, Kind: "WidgetClass", Namespace: "team", Name: name},
			"spec: {compositeClassRef: {name: "+name+"}, "+spec+"}")
	}
	editComposite := func(w *world) { compositeClass(w, "a", "false") }
	editClaimClass := func(w *world) { claimClass(w, "a", "defaults: {replica: false}") }
	for name, tc := range map[string]struct{ consented, later func(*world) }{
		"the same edit of a composite class": {editComposite, editComposite},
		"the same edit of a claim class":     {editClaimClass, editClaimClass},
		"a switch to a class with those values": {editComposite, func(w *world) {
			compositeClass(w, "b", "false")
			claimClass(w, "b", "")
			w.apply(claimRef, "spec: {classRef: {name: b}}")
		}},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.define(strings.Replace(widgetXRD, "  versions:", "  offerClasses: true\n  versions:", 1))
			w.script("main", primary, onlyIf(wanted, replica))
			provide := func() map[string]string {
				compositeClass(w, "a", "true")
				claimClass(w, "a", "")
				w.apply(claimRef, "spec: {classRef: {name: a}}")
				w.provision()
				return w.databases()
			}

			before := provide()
			tc.consented(w)
			w.settle()
			w.consentAsPlatform("main")
			w.settle()
			expect(t, "lost with consent", []string{"replica"}, w.lostSince(before))

			before = provide()
			expect(t, "databases", 2, len(before))
			tc.later(w)
			w.settle()
			expect(t, "lost later", nil, w.lostSince(before))
			w.expectConditions(claimRef, map[string]string{object.TypeDeletionHeld: "True"})
		})
	}
}

// classed returns a world in which the claim has its databases through the composite class a.
func classed(t *testing.T, defaults string, output ...string) *world {
	t.Helper()
	w := newWorld(t)
	w.define(strings.Replace(widgetXRD, "  versions:", "  offerClasses: true\n  versions:", 1))
	w.script("main", output...)
	w.classDefaults(defaults)
	w.claimClass("a", "")
	w.apply(claimRef, "spec: {classRef: {name: a}}")
	w.provision()
	return w
}

func (w *world) classDefaults(defaults string) {
	w.apply(object.Ref{APIVersion: claimRef.APIVersion, Kind: "XWidgetClass", Name: "a"},
		"spec: {compositionRef: {name: main}, defaults: {"+defaults+"}}")
}

func (w *world) claimClass(name, defaults string) {
	w.apply(object.Ref{APIVersion: claimRef.APIVersion, Kind: "WidgetClass", Namespace: "team", Name: name},
		"spec: {compositeClassRef: {name: a}, defaults: {"+defaults+"}}")
}

func TestConsentCoversNoOtherClaimClass(t *testing.T) {
	w := classed(t, "replica: true", primary, onlyIf(wanted, replica))
	w.claimClass("a", "replica: false")
	w.settle()
	w.consentAsPlatform("main")
	w.settle()
	expect(t, "databases after the edit", 1, len(w.databases()))

	w.claimClass("b", "")
	w.apply(claimRef, "spec: {classRef: {name: b}}")
	w.provision()
	before := w.databases()
	expect(t, "databases", 2, len(before))
	w.claimClass("b", "replica: false")
	w.settle()
	expect(t, "lost to the old consent", nil, w.lostSince(before))
}

func TestEditsOfAClassWhileAResourceFails(t *testing.T) {
	// The primary does not render while its lookup is missing.
	fragile := database("primary", "", `size: "{{ if `+configured+` }}small{{ else }}{{ $spec.typo }}{{ end }}"`)
	for name, first := range map[string]string{"a consent is left on": "true", "an edit is undone": "false"} {
		t.Run(name, func(t *testing.T) {
			w := classed(t, "replica: "+first, fragile, onlyIf(wanted, replica))
			w.apply(configMap("settings"), "data: {}")
			w.provision()
			w.delete(configMap("settings"))
			w.classDefaults("replica: false")
			w.settle()
			w.consentAsPlatform("main")
			w.settle()

			w.classDefaults("replica: true")
			w.provision()
			before := w.databases()
			expect(t, "databases", 2, len(before))
			w.classDefaults("replica: false")
			w.settle()
			w.apply(configMap("settings"), "data: {}")
			w.settle()
			w.wait(2 * deletion.DefaultGrace)
			expect(t, "lost", nil, w.lostSince(before))
			w.consentAsPlatform("main")
			w.settle()
			expect(t, "lost with consent", []string{"replica"}, w.lostSince(before))
		})
	}
}

func TestSecondEditOfAClassTakesOverAHold(t *testing.T) {
	w := classed(t, "name: a", primary, database("replica", externalName+"{{ $spec.name }}", ""))
	before := w.databases()
	w.classDefaults("name: b")
	w.settle()
	w.consentAsPlatform("main")
	w.classDefaults("name: c")
	w.settle()
	expect(t, "lost to the consent for the first", nil, w.lostSince(before))
	w.consentAsPlatform("main")
	w.settle()
	expect(t, "lost with a new one", []string{"replica"}, w.lostSince(before))
}
