package passtest

import (
	"strings"
	"testing"

	"github.com/tenon-dev/tenon/internal/core/deletion"
	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/core/revision"
)

func TestConsentCoversOneEditOfAClass(t *testing.T) {
	editComposite := func(w *world) { w.classDefaults("replica: false") }
	editClaimClass := func(w *world) { w.claimClass("a", "replica: false") }
	switchClass := func(w *world) {
		w.claimClass("b", "replica: false")
		w.apply(claimRef, "spec: {classRef: {name: b}}")
	}
	for name, tc := range map[string]struct {
		consented, later func(*world)
		recreated        bool
	}{
		"the same edit of a composite class":     {consented: editComposite, later: editComposite},
		"the same edit of a claim class":         {consented: editClaimClass, later: editClaimClass},
		"the same edit of a new composite class": {consented: editComposite, later: editComposite, recreated: true},
		"the same edit of a new claim class":     {consented: editClaimClass, later: editClaimClass, recreated: true},
		"a switch to a class with those values":  {consented: editClaimClass, later: switchClass},
		"the same switch":                        {consented: switchClass, later: switchClass},
		"a switch to a composite class with those values": {consented: editComposite, later: func(w *world) {
			w.apply(object.Ref{APIVersion: claimRef.APIVersion, Kind: "XWidgetClass", Name: "b"},
				"spec: {compositionRef: {name: main}, defaults: {replica: false}}")
			w.apply(claimClassRef("b"), "spec: {compositeClassRef: {name: b}}")
			w.apply(claimRef, "spec: {classRef: {name: b}}")
		}},
	} {
		t.Run(name, func(t *testing.T) {
			w := classed(t, "replica: true", primary, onlyIf(wanted, replica))
			before := w.databases()
			tc.consented(w)
			w.settle()
			w.consentAsPlatform("main")
			w.settle()
			expect(t, "lost with consent", []string{"replica"}, w.lostSince(before))

			if tc.recreated {
				w.delete(compositeClassRef)
				w.delete(claimClassRef("a"))
			}
			w.classDefaults("replica: true")
			w.claimClass("a", "")
			w.apply(claimRef, "spec: {classRef: {name: a}}")
			w.provision()
			before = w.databases()
			expect(t, "databases", 2, len(before))
			tc.later(w)
			w.settle()
			expect(t, "lost later", nil, w.lostSince(before))
			w.expectConditions(claimRef, map[string]string{object.TypeDeletionHeld: "True"})
		})
	}
}

var (
	classedXRD        = strings.Replace(widgetXRD, "  versions:", "  offerClasses: true\n  versions:", 1)
	compositeClassRef = object.Ref{APIVersion: claimRef.APIVersion, Kind: "XWidgetClass", Name: "a"}
)

func claimClassRef(name string) object.Ref {
	return object.Ref{APIVersion: claimRef.APIVersion, Kind: "WidgetClass", Namespace: "team", Name: name}
}

// classed returns a world in which the claim has its databases through the composite class a.
func classed(t *testing.T, defaults string, output ...string) *world {
	t.Helper()
	w := newWorld(t)
	w.define(classedXRD)
	w.script("main", output...)
	w.classDefaults(defaults)
	w.claimClass("a", "")
	w.apply(claimRef, "spec: {classRef: {name: a}}")
	w.provision()
	return w
}

func (w *world) classDefaults(defaults string) {
	w.apply(compositeClassRef, "spec: {compositionRef: {name: main}, defaults: {"+defaults+"}}")
}

func (w *world) claimClass(name, defaults string) {
	w.apply(claimClassRef(name), "spec: {compositeClassRef: {name: a}, defaults: {"+defaults+"}}")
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

func TestEditOfAClassGivesAHoldAnotherID(t *testing.T) {
	for name, first := range map[string]func(*world){
		"after another":    func(w *world) { w.classDefaults("name: b") },
		"after a revision": func(w *world) { w.script("main", primary, named("new-{{ $spec.name }}")) },
	} {
		t.Run(name, func(t *testing.T) {
			w := classed(t, "name: a", primary, named("{{ $spec.name }}"))
			before := w.databases()
			first(w)
			w.settle()
			w.consentAsPlatform("main")
			line := w.compositions["main"].Annotations[object.AnnotationAllowDataLoss]
			w.allowDataLoss("main", "")
			w.classDefaults("name: c")
			w.settle()
			w.allowDataLoss("main", line)
			w.settle()
			expect(t, "lost to the consent for the first", nil, w.lostSince(before))
			w.consentAsPlatform("main")
			w.settle()
			expect(t, "lost with a new one", []string{"replica"}, w.lostSince(before))
		})
	}
}

// A plan sees all edits of one commit at once, and the engine sees them one by one.
func TestConsentToEditsAtOnceCoversThemOneByOne(t *testing.T) {
	type edit = func(*world)
	resize := func(w *world) { w.classDefaults("replica: true, size: large") }
	for name, edits := range map[string][]edit{
		"a revision and a class": {func(w *world) { w.script("main", primary) }, resize},
		"both classes":           {resize, func(w *world) { w.claimClass("a", "replica: false") }},
	} {
		t.Run(name, func(t *testing.T) {
			var lines []string
			for _, oneByOne := range []bool{false, true} {
				w := classed(t, "replica: true", primary, onlyIf(wanted, replica))
				for _, edit := range edits {
					if edit(w); oneByOne {
						w.settle()
					}
				}
				w.settle()
				w.consentAsPlatform("main")
				lines = append(lines, w.compositions["main"].Annotations[object.AnnotationAllowDataLoss])
			}
			if lines[0] == "" || lines[0] != lines[1] {
				t.Errorf("the consent is %q at once, and %q one by one", lines[0], lines[1])
			}
		})
	}
}

// addDefault gives spec.name a default, in the second generation of the XRD with some UID.
func (w *world) addDefault(uid string) {
	w.define(strings.NewReplacer("name: {type: string}", "name: {type: string, default: x}",
		"metadata: {", "metadata: {generation: 2, uid: "+uid+", ").Replace(classedXRD))
	w.patch(w.compositeOf(claimRef), "spec: {name: x}") // The server adds a default as it reads.
}

func TestNewDefaultNeedsItsOwnConsent(t *testing.T) {
	for name, earlier := range map[string]func(*world){
		"after an edit of the class, while unready": func(w *world) {
			w.classDefaults("replica: true, size: large")
			w.settle()
			// The class's edit has taken the replica of some other claim.
			edit := deletion.EditOf(w.get(w.compositeOf(claimRef)))
			id := edit.ID(revision.IdentityOf(&w.revisions["main"][0]).Edit)
			w.allowDataLoss("main", "replica@"+id)
			w.setReady("primary", object.False)
		},
		"after the same edit of an XRD that was deleted": func(w *world) {
			w.addDefault("first")
			w.settle()
			w.consentAsPlatform("main")
			w.settle()
			expect(w.t, "databases after the consent", 1, len(w.databases()))
			w.delete(claimRef)
			w.settle()
			w.delete(databaseRef("primary")) // As the garbage collector would.
			w.define(classedXRD)
			w.apply(claimRef, "spec: {classRef: {name: a}}")
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := classed(t, "replica: true", primary, onlyIf("not $spec.name", replica))
			earlier(w)
			w.provision()
			before := w.databases()
			expect(t, "databases", 2, len(before))
			w.addDefault("second")
			w.settle()
			expect(t, "lost to the old consent", nil, w.lostSince(before))
			w.consentAsPlatform("main")
			w.settle()
			expect(t, "lost with a new one", []string{"replica"}, w.lostSince(before))
		})
	}
}

// The edit of a class stays on record if the next edit finds the composite unsynced, or does not come by the claim.
func TestEditThatWasRenderedIsNotTheCauseOfALaterRemoval(t *testing.T) {
	for name, edit := range map[string]func(*world){
		"an edit of the claim": func(w *world) {
			w.patch(w.compositeOf(claimRef), "status: {conditions: []}")
			w.apply(claimRef, "spec: {classRef: {name: a}, name: other}")
		},
		"an edit of the composite": func(w *world) { w.patch(w.compositeOf(claimRef), "spec: {name: other}") },
	} {
		t.Run(name, func(t *testing.T) {
			w := classed(t, "size: small", primary, onlyIf(configured, replica))
			w.apply(configMap("settings"), "data: {}")
			w.provision()
			w.delete(configMap("settings"))
			w.classDefaults("size: large")
			w.settle()
			w.consentAsPlatform("main")
			w.settle()
			expect(t, "databases after the consent", 1, len(w.databases()))

			w.apply(configMap("settings"), "data: {}")
			w.provision()
			before := w.databases()
			expect(t, "databases", 2, len(before))
			edit(w)
			w.delete(configMap("settings"))
			w.settle()
			expect(t, "lost to the old consent", nil, w.lostSince(before))
		})
	}
}
