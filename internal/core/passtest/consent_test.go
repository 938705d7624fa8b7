package passtest

import (
	"strings"
	"testing"

	"github.com/tenon-dev/tenon/internal/core/deletion"
	"github.com/tenon-dev/tenon/internal/core/object"
)

func TestUndoingAPartlyAppliedEditNeedsConsent(t *testing.T) {
	broken := database("primary", "", `size: "{{ $spec.typo }}"`)
	for name, tc := range map[string]struct{ edit, undo func(*world) }{
		"a revision": {
			func(w *world) { w.script("main", broken, replica) }, func(w *world) { w.script("main", primary) },
		},
		"a switch of Composition": {choose("other"), choose("main")},
	} {
		t.Run(name, func(t *testing.T) {
			w := provisioned(t, "", primary)
			w.script("other", broken, replica)
			tc.edit(w)
			w.provision()
			before := w.databases()
			expect(t, "databases", 2, len(before))
			tc.undo(w)
			w.provision()
			w.wait(2 * deletion.DefaultGrace)
			expect(t, "lost", nil, w.lostSince(before))
		})
	}
}

// Each claim comes to a revision whose edit had a consent for the replica, but not by that edit.
func TestConsentToAnEditCoversNoOtherWayToItsRevision(t *testing.T) {
	broken, resized := database("primary", "", `size: "{{ $spec.typo }}"`), database("primary", "", "size: large")
	type move = func(*world)
	edit := func(name string, output ...string) move { return func(w *world) { w.script(name, output...) } }
	for name, moves := range map[string][]move{
		"a switch":                      {edit("other", primary, replica), choose("other"), choose("main")},
		"a switch from a failed render": {edit("other", broken, replica), choose("other"), choose("main")},
		"a switch during a hold": {
			edit("other", primary, replica), choose("other"), edit("other", resized), choose("main"),
		},
		"a rollback":                          {edit("main", resized, replica), pin(2)},
		"a rollback of a failed render":       {edit("main", broken, replica), pin(2)},
		"the edit again, after a rollback":    {pin(1), pin(2)},
		"the edit again, under another label": {pin(1), func(w *world) { w.script("main", primary); pin(3)(w) }},
		"a rollback during another hold":      {edit("main", resized, replica), edit("main", resized), pin(2)},
	} {
		t.Run(name, func(t *testing.T) {
			w := provisioned(t, "", primary, replica)
			w.script("main", primary)
			w.settle()
			w.consentAsPlatform("main")
			w.settle()
			expect(t, "databases after the edit", 1, len(w.databases()))

			var before map[string]string
			for _, move := range moves {
				before = w.databases()
				move(w)
				w.provision()
			}
			expect(t, "databases before the last move", 2, len(before))
			expect(t, "lost to the old consent", nil, w.lostSince(before))
			w.consentAsPlatform("main")
			w.settle()
			expect(t, "lost with a new one", []string{"replica"}, w.lostSince(before))
		})
	}
}

// pin returns the move of the claim to a revision of the Composition main.
func pin(number int) func(*world) {
	return func(w *world) {
		w.apply(claimRef, "spec: {compositionRef: {name: main}, compositionUpdatePolicy: Manual, "+
			"compositionRevisionRef: {name: "+w.revisions["main"][number-1].Name+"}}")
	}
}

func TestConsentDoesNotCoverARepetition(t *testing.T) {
	forget := func(w *world) {
		w.patch(w.compositeOf(claimRef), "metadata: {annotations: {"+object.AnnotationBaseline+": null}}")
	}
	for name, tc := range map[string]struct {
		asks          string
		drop, restore func(*world)
	}{
		"a switch":               {"lean", choose("lean"), choose("main")},
		"a rollback":             {"main", pin(1), pin(2)},
		"a switch of the parent": {"inner", choose("lean"), choose("main")},
		"a lost record": {
			"main",
			func(w *world) { w.delete(configMap("settings")); forget(w) },
			func(w *world) { w.apply(configMap("settings"), "data: {}") },
		},
	} {
		t.Run(name, func(t *testing.T) {
			lean, whole := "", onlyIf(configured, replica)
			if tc.asks == "inner" {
				lean, whole = nested("XWidget", "replica: false"), nested("XWidget", "replica: true")
			}
			w := newWorld(t)
			w.apply(configMap("settings"), "data: {}")
			w.script("inner", onlyIf(wanted, replica))
			w.script("lean", primary, lean)
			w.script("main", primary, lean)
			w.script("main", primary, whole)
			w.order("")
			for range 2 {
				tc.restore(w)
				w.provision()
				before := w.databases()
				expect(t, "databases", 2, len(before))
				tc.drop(w)
				w.settle()
				w.wait(2 * deletion.DefaultGrace)
				expect(t, "lost before a consent to this", nil, w.lostSince(before))
				w.consentAsPlatform(tc.asks)
				w.settle()
				expect(t, "lost with consent", []string{"replica"}, w.lostSince(before))
			}
		})
	}
}

func TestConsentDoesNotCoverARepeatedSwitchThatAnEditHasMet(t *testing.T) {
	resized := database("primary", "", "size: large")
	w := provisioned(t, "", primary, replica)
	w.script("lean", primary)
	w.script("lean", resized)
	for range 2 {
		w.apply(claimRef, "spec: {compositionRef: {name: main}, compositionUpdatePolicy: Automatic}")
		w.provision()
		before := w.databases()
		expect(t, "databases", 2, len(before))
		for _, rev := range w.revisions["lean"] {
			w.apply(claimRef, "spec: {compositionRef: {name: lean}, compositionUpdatePolicy: Manual, "+
				"compositionRevisionRef: {name: "+rev.Name+"}}")
			w.settle()
		}
		expect(t, "lost before a consent to this", nil, w.lostSince(before))
		w.consentAsPlatform("lean")
		w.settle()
		expect(t, "lost with consent", []string{"replica"}, w.lostSince(before))
	}
}

func TestHoldOutlastsTheCompositionsHistory(t *testing.T) {
	w := provisioned(t, "", primary, replica)
	w.script("main", primary)
	w.settle()
	w.consentAsPlatform("main")
	w.settle()
	w.script("main", primary, replica)
	w.provision()
	before := w.databases()
	w.script("main", primary)
	w.settle()
	expect(t, "lost to the same edit", nil, w.lostSince(before))

	w.revisions["main"] = nil
	w.script("main", primary)
	w.settle()
	expect(t, "lost once the Composition is restored", nil, w.lostSince(before))

	w.annotate(claimRef, "example.org/team", "shop")
	for _, policy := range []string{"Protect", "Delete"} {
		w.annotate(claimRef, object.AnnotationDeletionPolicy, policy)
		w.settle()
	}
	expect(t, "lost after a time of protection", nil, w.lostSince(before))
	w.consentAsPlatform("main")
	w.settle()
	expect(t, "lost with consent", []string{"replica"}, w.lostSince(before))
}

func TestConsentLineIsNotMasked(t *testing.T) {
	const details = `
---
{apiVersion: meta.gotemplating.fn.crossplane.io/v1alpha1, kind: CompositeConnectionDetails, data: {a: c2VjcmV0}}`
	for name, output := range map[string]string{
		"the object has the resource's name": replica,
		"a value is the resource's name": strings.Replace(database("replica", "", "role: replica"),
			"name: replica, namespace", "name: copy, namespace", 1),
	} {
		t.Run(name, func(t *testing.T) {
			// The render reads the composite's Secret, so its messages are masked.
			const read = `{{ $_ := .observed.composite.connectionDetails }}`
			w := provisioned(t, "", read, primary, output, details)
			before := w.databases()
			w.script("main", read, primary, details)
			w.settle()
			w.follow(claimRef, object.TypeDeletionHeld)
			w.settle()
			expect(t, "lost with consent", 1, len(w.lostSince(before)))
		})
	}
}

func TestConsentOnAClaimCoversOneHold(t *testing.T) {
	for name, forget := range map[string]func(*world){
		"the claim is created again": func(w *world) {
			line := object.Annotation(w.get(claimRef), object.AnnotationAllowDataLoss)
			w.delete(claimRef)
			w.settle()
			w.delete(databaseRef("primary")) // As the garbage collector would.
			w.order("")
			w.annotate(claimRef, object.AnnotationAllowDataLoss, line)
		},
		"the composite loses its record": func(w *world) {
			w.patch(w.compositeOf(claimRef), "metadata: {annotations: {"+object.AnnotationBaseline+": null}}")
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := provisioned(t, "", primary, onlyIf(configured, replica))
			w.delete(configMap("settings"))
			w.settle()
			w.follow(claimRef, object.TypeDeletionHeld)
			w.settle()
			expect(t, "databases after the consent", 1, len(w.databases()))

			w.apply(configMap("settings"), "data: {}")
			forget(w)
			w.provision()
			before := w.databases()
			expect(t, "databases", 2, len(before))
			w.delete(configMap("settings"))
			w.settle()
			expect(t, "lost to the old consent", nil, w.lostSince(before))
		})
	}
}
