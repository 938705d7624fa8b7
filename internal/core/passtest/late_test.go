package passtest

import (
	"testing"

	"github.com/tenon-dev/tenon/internal/core/deletion"
	"github.com/tenon-dev/tenon/internal/core/object"
)

func TestOldEditIsNotTheCauseOfANewObservation(t *testing.T) {
	t.Run("a harmless one", func(t *testing.T) {
		w := provisioned(t, "replica: true", primary, onlyIf("or $spec.replica ("+primaryReady+")", replica))
		before := w.databases()
		w.order("")
		w.provision()
		w.setReady("primary", object.False)
		w.order("size: large")
		w.settle()
		expect(t, "lost", nil, w.lostSince(before))
	})
	t.Run("one that was taken back", func(t *testing.T) {
		w := provisioned(t, "replica: true", primary, onlyIf("and $spec.replica ("+configured+")", replica))
		before := w.databases()
		w.annotate(claimRef, "example.org/team", "shop")
		w.annotate(claimRef, object.AnnotationDeletionPolicy, "Protect")
		w.order("replica: false")
		w.provision()
		w.delete(configMap("settings"))
		w.order("replica: true")
		w.provision()
		w.annotate(claimRef, object.AnnotationDeletionPolicy, "Delete")
		w.provision()
		expect(t, "lost", nil, w.lostSince(before))
	})
}

func TestRevisionThatTakesEffectLateNeedsConsent(t *testing.T) {
	unlessLean := onlyIf(`not (dig "resources" "primary" "resource" "spec" "lean" false $.observed)`, replica)
	for name, c := range map[string]struct {
		main, inner string
		edit        func(w *world)
		// asks is the Composition that needs the consent.
		asks string
	}{
		"through a nested composite's label": {
			labelled("ha"), onlyIf(`eq $.observed.composite.resource.metadata.labels.tier "ha"`, replica),
			func(w *world) { w.script("main", primary, labelled("basic")) }, "inner",
		},
		"while a lookup is missing": {
			nested("XWidget", "replica: {{ not (not ("+configured+")) }}"), onlyIf(wanted, replica),
			func(w *world) {
				w.delete(configMap("settings"))
				w.settle()
				w.script("main", primary, nested("XWidget", "replica: false"))
				w.apply(configMap("settings"), "data: {}")
			}, "inner",
		},
		"after a refusal": {unlessLean, "", func(w *world) {
			w.refuseApply["primary"] = true
			w.script("main", database("primary", "", "lean: true"), unlessLean)
			w.settle()
			w.refuseApply["primary"] = false
			clear(w.memories)
		}, "main"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.apply(configMap("settings"), "data: {}")
			w.script("main", primary, c.main)
			w.script("inner", c.inner)
			w.order("")
			w.provision()
			before := w.databases()
			c.edit(w)
			w.settle()
			w.wait(2 * deletion.DefaultGrace)
			expect(t, "lost without consent", nil, w.lostSince(before))
			w.consentAsPlatform(c.asks)
			w.settle()
			expect(t, "lost with consent", []string{"replica"}, w.lostSince(before))
		})
	}
}

func TestRequestThatWasTakenBackDoesNotCoverThePlatformsEdit(t *testing.T) {
	for name, tc := range map[string]struct{ output, edited string }{
		"a deletion":    {onlyIf(wanted, replica), ""},
		"a replacement": {named("{{ if " + wanted + " }}a{{ else }}b{{ end }}"), named("c")},
	} {
		t.Run(name, func(t *testing.T) {
			w := provisioned(t, "replica: true", primary, tc.output)
			before := w.databases()
			w.annotate(claimRef, "example.org/team", "shop")
			w.annotate(claimRef, object.AnnotationDeletionPolicy, "Protect")
			w.order("replica: false")
			w.settle()
			w.script("main", primary, tc.edited)
			w.settle()
			w.order("replica: true")
			w.settle()
			w.annotate(claimRef, object.AnnotationDeletionPolicy, "Delete")
			w.settle()
			expect(t, "lost", nil, w.lostSince(before))
			w.consentAsPlatform("main")
			w.settle()
			expect(t, "lost with consent", []string{"replica"}, w.lostSince(before))
		})
	}
}

func TestConsentToAnEditCoversNoOtherLateChange(t *testing.T) {
	sized := func(size string) string { return database("primary", "", "size: "+size) }
	// The provider reports the primary's size, on which the replica depends.
	unlessSmall := onlyIf(`ne (dig "resources" "primary" "resource" "status" "size" "" $.observed) "small"`, replica)
	report := func(w *world) {
		w.provision()
		w.patch(databaseRef("primary"), "status: {size: "+object.String(w.get(databaseRef("primary")), "spec", "size")+"}")
		w.provision()
		w.wait(2 * deletion.DefaultGrace)
	}
	for name, c := range map[string]struct {
		first, edited []string
		asks          string
		away, back    func(*world)
	}{
		"a switch": {
			[]string{sized("large"), unlessSmall}, []string{sized("small"), unlessSmall}, "main",
			choose("other"), choose("main"),
		},
		"the same edit of a parent": {
			[]string{sized("large"), labelled("ha")}, []string{sized("large"), labelled("basic")}, "inner",
			func(w *world) { w.script("main", sized("large"), labelled("ha")) },
			func(w *world) { w.script("main", sized("large"), labelled("basic")) },
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.script("inner", onlyIf(`eq $.observed.composite.resource.metadata.labels.tier "ha"`, replica))
			w.script("main", c.first...)
			w.script("other", c.first...)
			w.order("")
			report(w)
			w.script("main", c.edited...)
			report(w)
			w.consentAsPlatform(c.asks)
			w.settle()
			expect(t, "databases after the edit", 1, len(w.databases()))

			c.away(w)
			report(w)
			before := w.databases()
			expect(t, "databases", 2, len(before))
			c.back(w)
			report(w)
			expect(t, "lost to the old consent", nil, w.lostSince(before))
			w.consentAsPlatform(c.asks)
			w.settle()
			expect(t, "lost with a new one", []string{"replica"}, w.lostSince(before))
		})
	}
}
