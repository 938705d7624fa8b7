package passtest

import (
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tenon-dev/tenon/internal/core/cluster"
	"github.com/tenon-dev/tenon/internal/core/connection"
	"github.com/tenon-dev/tenon/internal/core/deletion"
	"github.com/tenon-dev/tenon/internal/core/object"
)

const externalName = "crossplane.io/external-name: "

var (
	primary = database("primary", "", `size: "{{ if ne (toString $spec.size) "broken" }}{{ default "small" $spec.size }}{{ else }}{{ $spec.typo }}{{ end }}"`)
	replica = database("replica", "", "")
)

func TestCauseDecidesWhatGoes(t *testing.T) {
	const (
		gone    = ""
		consent = string(deletion.AwaitConsent)
		grace   = string(deletion.AwaitGrace)
		lifting = string(deletion.AwaitLifting)
	)
	dropConfig := func(w *world) { w.delete(configMap("settings")) }
	dropReplica := func(w *world) { w.script("main", primary) }
	unwant := func(w *world) { w.order("replica: false") }
	account := func(name string) string { return database("replica", "", "providerConfigRef: {name: "+name+"}") }
	for name, tc := range map[string]struct {
		// output is that of the Composition, beside the primary. inner is that of the nested one.
		output, inner string
		edit          func(*world)
		// held is the reason for which the replica is kept.
		held string
	}{
		"the author's edit": {output: onlyIf(wanted, replica), edit: unwant, held: gone},
		"the author's edit, read from another resource": {
			output: onlyIf(`eq (dig "resources" "primary" "resource" "spec" "size" "" $.observed) "small"`, replica),
			edit:   func(w *world) { w.order("size: large") }, held: gone,
		},
		"the platform's edit, read from another resource": {
			output: onlyIf(`not (dig "resources" "primary" "resource" "spec" "lean" false $.observed)`, replica), held: consent,
			edit: func(w *world) {
				w.script("main", database("primary", "", "lean: true"),
					onlyIf(`not (dig "resources" "primary" "resource" "spec" "lean" false $.observed)`, replica))
			},
		},
		"the author's edit, which the primary has yet to take": {
			output: onlyIf(`eq (dig "resources" "primary" "resource" "metadata" "generation" 1 $.observed | int) 1`, replica),
			edit:   func(w *world) { w.order("size: large") }, held: grace,
		},
		"a template that is dropped": {output: replica, edit: dropReplica, held: consent},
		"a template that is renamed": {
			output: replica, edit: func(w *world) { w.script("main", primary, database("standby", "", "")) }, held: consent,
		},
		"a template of another kind": {
			output: replica, held: consent,
			edit: func(w *world) { w.script("main", primary, strings.Replace(replica, "Database", "Server", 1)) },
		},
		"a template that has consented": {
			output: database("replica", "tenon.dev/deletion-policy: Delete", ""), edit: dropReplica, held: gone,
		},
		"a switch of Composition": {
			output: replica, held: consent,
			edit: func(w *world) {
				w.script("other", primary)
				w.apply(claimRef, "spec: {compositionRef: {name: other}}")
			},
		},
		"the author's edit along with the platform's": {
			output: replica, held: consent,
			edit: func(w *world) {
				dropReplica(w)
				w.order("size: large")
			},
		},
		"a new default in the XRD": {
			output: onlyIf("not $spec.name", replica), held: consent,
			edit: func(w *world) {
				w.define(strings.Replace(widgetXRD, "name: {type: string}", "name: {type: string, default: x}", 1))
				w.patch(w.compositeOf(claimRef), "spec: {name: x}") // The server adds a default as it reads.
			},
		},
		"an unready primary": {
			output: onlyIf(primaryReady, replica), edit: func(w *world) { w.setReady("primary", object.False) }, held: grace,
		},
		"a missing lookup": {output: onlyIf(configured, replica), edit: dropConfig, held: grace},
		"an unrelated edit along with a missing lookup": {
			output: onlyIf(configured, replica), held: grace,
			edit: func(w *world) {
				dropConfig(w)
				w.order("size: large")
			},
		},
		"an unrelated edit while a lookup is missing": {
			output: onlyIf(configured, replica), held: grace,
			edit: func(w *world) {
				dropConfig(w)
				w.settle()
				w.order("size: large")
			},
		},
		"a missing lookup that an earlier edit left in charge": {
			output: onlyIf("or "+wanted+" ("+configured+")", replica), held: grace,
			edit: func(w *world) {
				w.order("size: small")
				w.settle()
				dropConfig(w)
				w.order("size: large")
			},
		},
		"a missing lookup that an earlier edit chose": {
			output: onlyIf(configured, replica), held: grace,
			edit: func(w *world) {
				w.apply(configMap("other"), "data: {}")
				w.order("config: other")
				w.settle()
				w.delete(configMap("other"))
				w.order("config: other, size: large")
			},
		},
		"a missing lookup that was chosen while another resource failed": {
			output: onlyIf(configured, replica), held: grace,
			edit: func(w *world) {
				w.apply(configMap("other"), "data: {}")
				w.order("config: other, size: broken")
				w.settle()
				w.delete(configMap("other"))
				w.order("config: other, size: large")
			},
		},
		"the platform's edit while a lookup is missing": {
			output: onlyIf(configured, replica), held: consent,
			edit: func(w *world) {
				dropConfig(w)
				w.settle()
				dropReplica(w)
			},
		},
		"an orphan whose lookup is missing": {
			output: onlyIf(configured, database("replica", orphan, "")), edit: dropConfig, held: grace,
		},
		"the author's edit of a protected claim": {
			output: onlyIf(wanted, replica), held: lifting,
			edit: func(w *world) {
				w.annotate(claimRef, object.AnnotationDeletionPolicy, "Protect")
				unwant(w)
			},
		},

		"the platform's external name": {
			output: named("a"), edit: func(w *world) { w.script("main", primary, named("b")) }, held: consent,
		},
		"an external name that is dropped": {
			output: named("a"), edit: func(w *world) { w.script("main", primary, replica) }, held: consent,
		},
		"an external name in place of the provider's": {
			output: replica, held: consent,
			edit: func(w *world) { w.script("main", primary, named("b")) },
		},
		"the author's external name": {
			output: named(`{{ default "a" $spec.name }}`), edit: func(w *world) { w.order("name: b") }, held: gone,
		},
		"an external name from a missing lookup": {
			output: named("{{ if " + configured + " }}a{{ else }}b{{ end }}"), edit: dropConfig, held: grace,
		},
		"the author's external name for a protected resource": {
			output: database("replica", protect+", "+externalName+`{{ default "a" $spec.name }}`, ""),
			edit:   func(w *world) { w.order("name: b") }, held: lifting,
		},

		"the platform's provider config": {
			output: account("a"), edit: func(w *world) { w.script("main", primary, account("b")) }, held: consent,
		},
		"the platform's provider config, for a resource that then loses its status": {
			output: account("a"), held: consent,
			edit: func(w *world) {
				w.script("main", primary, account("b"))
				w.settle()
				w.patch(databaseRef("replica"), "status: null")
			},
		},
		"a provider config that is dropped": {
			output: account("a"), edit: func(w *world) { w.script("main", primary, replica) }, held: consent,
		},
		"a provider config in place of the default": {
			output: replica, edit: func(w *world) { w.script("main", primary, account("b")) }, held: consent,
		},
		"the author's provider config": {
			output: account(`{{ default "a" $spec.name }}`), edit: func(w *world) { w.order("name: b") }, held: gone,
		},
		"a provider config from a missing lookup": {
			output: account("{{ if " + configured + " }}a{{ else }}default{{ end }}"), edit: dropConfig, held: grace,
		},

		"the author's edit of a nested composite": {
			output: nested("XWidget", "replica: {{ $spec.replica }}"), inner: onlyIf(wanted, replica), edit: unwant, held: gone,
		},
		"the author's edit of a nested claim": {
			output: nested("Widget", "replica: {{ $spec.replica }}"), inner: onlyIf(wanted, replica), edit: unwant, held: gone,
		},
		"the platform's edit of a nested composite": {
			output: nested("XWidget", "replica: true"), inner: onlyIf(wanted, replica), held: consent,
			edit: func(w *world) { w.script("main", primary, nested("XWidget", "replica: false")) },
		},
		"the platform's edit of a nested claim": {
			output: nested("Widget", "replica: true"), inner: onlyIf(wanted, replica), held: consent,
			edit: func(w *world) { w.script("main", primary, nested("Widget", "replica: false")) },
		},
		"a parent's missing lookup": {
			output: nested("XWidget", "replica: {{ not (not ("+configured+")) }}"), inner: onlyIf(wanted, replica),
			edit: dropConfig, held: grace,
		},
		"the author's edit before a nested composite has rendered the platform's": {
			output: nested("XWidget", `replica: true, size: "{{ $spec.size }}"`), inner: onlyIf(wanted, replica), held: consent,
			edit: func(w *world) {
				w.script("main", primary, nested("XWidget", `replica: false, size: "{{ $spec.size }}"`))
				w.passComposite(w.compositeOf(claimRef))
				w.order("size: large")
				w.passClaim()
				w.passComposite(w.compositeOf(claimRef))
			},
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.apply(configMap("settings"), "data: {}")
			w.script("main", primary, tc.output)
			w.script("inner", tc.inner)
			w.order("replica: true, size: small")
			w.provision()
			before := w.databases()
			expect(t, "databases", 2, len(before))

			tc.edit(w)
			w.provision()
			expect(t, "the reason", tc.held, object.ConditionOf(w.get(claimRef), object.TypeDeletionHeld).Reason)
			if tc.held != gone {
				expect(t, "lost", nil, w.lostSince(before))
				if result := w.passComposite(w.compositeOf(claimRef)); result.Wrote || len(result.Events) > 0 {
					t.Errorf("a pass at rest wrote (%t), or had Events: %v", result.Wrote, result.Events)
				}
				if tc.held == lifting {
					w.annotate(databaseRef("replica"), object.AnnotationDeletionPolicy, "Delete")
				} else {
					w.follow(claimRef, object.TypeDeletionHeld)
				}
				w.provision()
			}
			if strings.Contains(tc.output, orphan) {
				expect(t, "the orphan's owners", nil, object.Slice(w.get(databaseRef("replica")), "metadata", "ownerReferences"))
			} else {
				expect(t, "lost in the end", []string{"replica"}, w.lostSince(before))
			}
			expect(t, "a hold in the end", "", object.ConditionOf(w.get(claimRef), object.TypeDeletionHeld).Message)
		})
	}
}

func TestGraceRunsOnlyWhileAllElseIsReady(t *testing.T) {
	w := provisioned(t, "", primary, onlyIf(configured, replica))
	before := w.databases()
	w.delete(configMap("settings"))
	expect(t, "the next pass", deletion.DefaultGrace, w.passComposite(w.compositeOf(claimRef)).After)

	w.wait(deletion.DefaultGrace - time.Minute)
	w.setReady("primary", object.False)
	w.wait(3 * deletion.DefaultGrace)
	w.setReady("primary", object.True)
	w.settle()
	w.wait(deletion.DefaultGrace - time.Minute)
	expect(t, "lost within the grace", nil, w.lostSince(before))
	w.wait(time.Minute)
	expect(t, "lost after it", []string{"replica"}, w.lostSince(before))
}

func TestNestedGraceRunsOnlyWhileTheParentIsReady(t *testing.T) {
	w := newWorld(t)
	w.script("main", primary, nested("XWidget", "replica: {{ and ("+primaryReady+") (not (not ("+configured+"))) }}"))
	w.script("inner", onlyIf(wanted, replica))
	w.apply(configMap("settings"), "data: {}")
	w.order("")
	w.provision()
	before := w.databases()
	w.setReady("primary", object.False)
	w.settle()
	w.wait(2 * deletion.DefaultGrace)
	w.delete(configMap("settings"))
	w.setReady("primary", object.True)
	w.settle()
	expect(t, "lost within the grace", nil, w.lostSince(before))
	w.wait(deletion.DefaultGrace)
	expect(t, "lost after it", []string{"replica"}, w.lostSince(before))
}

func TestPassingObservationLeavesNoTrace(t *testing.T) {
	w := provisioned(t, "", primary, onlyIf(primaryReady, replica))
	before := w.databases()
	for _, status := range []string{object.False, object.True} {
		w.setReady("primary", status)
		w.settle()
	}
	w.wait(2 * deletion.DefaultGrace)
	expect(t, "lost", nil, w.lostSince(before))
	expect(t, "the record", "", object.Annotation(w.get(w.compositeOf(claimRef)), object.AnnotationRemovals))
}

func TestRollbackOfAKindTakesBackTheHeldObject(t *testing.T) {
	// Its name cannot be derived again, as after a migration or a restore.
	random := strings.Replace(replica, "name: replica, namespace", `name: "r{{ randNumeric 9 }}", namespace`, 1)
	w := provisioned(t, "", random)
	before := w.databases()
	for _, kind := range []string{"Server", "Database"} {
		w.script("main", strings.Replace(random, "Database", kind, 1))
		w.provision()
	}
	expect(t, "databases", before, w.databases())
	w.expectConditions(claimRef, map[string]string{object.TypeDeletionHeld: "True replica (Server"})
}

func TestNamespaceStaysWhileItHoldsDesiredData(t *testing.T) {
	const namespace = `
---
{apiVersion: v1, kind: Namespace, metadata: {name: {{ $spec.name }},
  annotations: {gotemplating.fn.crossplane.io/composition-resource-name: {{ $spec.name }} }}}
`
	team := object.Ref{APIVersion: "v1", Kind: "Namespace", Name: "team"}
	moving := strings.Replace(replica, "namespace: team", "namespace: {{ $spec.name }}", 1)
	w := provisioned(t, "name: team", namespace, moving)
	w.order("name: other")
	w.settle()
	expect(t, "the database's namespace exists", true, w.get(team) != nil)
	w.expectConditions(claimRef, map[string]string{object.TypeCompositeSynced: "False which Database team/replica needs"})

	w.delete(databaseRef("replica"))
	w.settle()
	expect(t, "the empty namespace", nil, w.get(team))
}

func TestResourceThatIsNotCreatedYetTakesAnyProviderConfig(t *testing.T) {
	w := newWorld(t)
	w.script("main", primary,
		database("replica", "", "providerConfigRef: {name: {{ if "+primaryReady+" }}own{{ else }}none{{ end }} }"))
	w.order("")
	w.settle()
	w.wait(time.Hour)
	w.setReady("primary", object.True)
	w.settle()
	expect(t, "the config", "own", object.String(w.get(databaseRef("replica")), "spec", "providerConfigRef", "name"))
}

func TestConsentCoversOneChange(t *testing.T) {
	backup := database("backup", "", "")
	for name, consent := range map[string]func(*world){
		"on the Composition": func(w *world) { w.consentAsPlatform("main") },
		"on the claim":       func(w *world) { w.follow(claimRef, object.TypeDeletionHeld) },
	} {
		t.Run(name, func(t *testing.T) {
			w := provisioned(t, "size: small", primary, replica, backup)
			before := w.databases()
			w.script("main", strings.Replace(primary, "size:", "edited: true, size:", 1), backup)
			w.settle()
			expect(t, "the rest of the change", any(true), object.Value(w.get(databaseRef("primary")), "spec", "edited"))
			consent(w)
			w.settle()
			expect(t, "lost with consent", []string{"replica"}, w.lostSince(before))

			w.script("main", primary, replica, backup)
			w.provision()
			before = w.databases()
			w.script("main", primary)
			w.wait(2 * deletion.DefaultGrace)
			expect(t, "lost to a later edit", nil, w.lostSince(before))
		})
	}
}

func TestEditCostsTheCompositeOnlyItsStatus(t *testing.T) {
	w := provisioned(t, "size: small", primary, onlyIf(configured, replica))
	xr := w.compositeOf(claimRef)
	w.order("size: large")
	w.passClaim()
	before := w.memory.Changes()
	w.passComposite(xr)
	expect(t, "writes, of the primary and of the status", 2, w.memory.Changes()-before)
}

func TestApplicationStaysOnAHeldDatabase(t *testing.T) {
	for name, tc := range map[string]struct {
		policy   string
		twoEdits bool
	}{"one edit": {}, "two edits": {twoEdits: true}, "an orphan": {policy: orphan}, "protection": {policy: protect}} {
		t.Run(name, func(t *testing.T) {
			host := func(name string) string {
				return database(name, tc.policy, "") + `
---
{apiVersion: meta.gotemplating.fn.crossplane.io/v1alpha1, kind: CompositeConnectionDetails,
  data: {host: {{ b64enc "` + name + `" }} }}`
			}
			w := provisioned(t, "", primary, host("old"))
			expectHost := func(want string) {
				t.Helper()
				own, _ := object.SecretRef(w.get(w.compositeOf(claimRef)))
				for _, name := range []string{own.Name, "conn"} {
					expect(t, "the host in "+name, want, string(connection.DetailsOf(w.get(secret(name)))["host"]))
				}
			}
			if tc.twoEdits {
				w.script("main", primary)
				w.settle()
			}
			w.script("main", primary, host("new"))
			w.provision()
			expectHost("old")
			if tc.policy == protect {
				w.annotate(databaseRef("old"), object.AnnotationDeletionPolicy, "Delete")
			} else {
				w.consentAsPlatform("main")
			}
			w.settle()
			expectHost("new")
		})
	}
}

func TestUnnamedTemplatesMustNotMove(t *testing.T) {
	unnamed := func(value string) string {
		return `{base: {apiVersion: v1, kind: ConfigMap, metadata: {namespace: team}, data: {size: ` + value + `}}}`
	}
	for name, tc := range map[string]struct{ edited, want, synced string }{
		"the first is removed":                    {"b", "a b", "False the templates have moved"},
		"the first is removed, the second edited": {"c", "a b", "False the templates have moved"},
		"they are swapped":                        {"b a", "a b", "False the templates have moved"},
		"one is put first":                        {"c a b", "a b", "False the templates have moved"},
		"the last is removed":                     {"a", "a", "True"},
		"one is edited, and one appended":         {"a c d", "a c d", "True"},
	} {
		t.Run(name, func(t *testing.T) {
			w := settled(t, unnamed("a"), unnamed("b"))
			var templates []string
			for value := range strings.FieldsSeq(tc.edited) {
				templates = append(templates, unnamed(value))
			}
			w.compose("main", templates...)
			w.settle()
			expect(t, "values", tc.want, strings.Join(slices.Sorted(maps.Values(w.sizes())), " "))
			w.expectConditions(compositeRef, map[string]string{object.TypeSynced: tc.synced})
		})
	}
}

func TestClaimHearsOfARecreatedDatabase(t *testing.T) {
	for name, c := range map[string]struct {
		act  func(w *world)
		want int
	}{
		"deleted": {func(w *world) { w.delete(databaseRef("primary")) }, 2},
		"deleted, with a finalizer": {func(w *world) {
			w.patch(databaseRef("primary"), "metadata: {finalizers: [example.com/provider]}")
			w.delete(databaseRef("primary"))
			w.settle()
			w.patch(databaseRef("primary"), "metadata: {finalizers: null}")
		}, 2},
		"added by an observation": {func(w *world) { w.apply(configMap("other"), "data: {}") }, 0},
	} {
		t.Run(name, func(t *testing.T) {
			w := provisioned(t, "config: other", primary, onlyIf(configured, replica))
			c.act(w)
			result := w.passComposite(w.compositeOf(claimRef))
			expect(t, "wrote", true, result.Wrote)
			events := slices.DeleteFunc(result.Events, func(e cluster.Event) bool { return e.Reason != "RecreateResource" })
			expect(t, "events on the claim and the composite", c.want, len(events))
		})
	}
}
