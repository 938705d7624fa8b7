package passtest

import (
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/tenon-dev/tenon/apis/apiextensions/v1"
	"github.com/tenon-dev/tenon/internal/core/cluster"
	"github.com/tenon-dev/tenon/internal/core/deletion"
	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/core/revision"
)

// database is a go template's output for a resource that may hold data. Its object has the resource's name.
func database(name, annotations, spec string) string {
	return `
---
{apiVersion: sql.example.com/v1, kind: Database, spec: {` + spec + `}, metadata: {name: ` + name + `, namespace: team,
  annotations: {gotemplating.fn.crossplane.io/composition-resource-name: ` + name + `, ` + annotations + `}}}
`
}

func databaseRef(name string) object.Ref {
	return object.Ref{APIVersion: "sql.example.com/v1", Kind: "Database", Namespace: "team", Name: name}
}

// nested is a go template's output for a composite of the Composition inner.
func nested(kind, spec string) string {
	return `
---
{apiVersion: example.org/v1, kind: ` + kind + `, spec: {compositionRef: {name: inner}, ` + spec + `},
  metadata: {name: inner, namespace: team, annotations: {gotemplating.fn.crossplane.io/composition-resource-name: inner}}}
`
}

// labelled is a nested composite with the label tier.
func labelled(tier string) string {
	return strings.Replace(nested("XWidget", ""), "annotations: {", "labels: {tier: "+tier+"}, annotations: {", 1)
}

// named is the replica with an external name.
func named(name string) string { return database("replica", externalName+name, "") }

// choose returns the switch of the claim to a Composition.
func choose(name string) func(*world) {
	return func(w *world) { w.apply(claimRef, "spec: {compositionRef: {name: "+name+"}}") }
}

func onlyIf(condition, output string) string {
	return "{{ if " + condition + " }}" + output + "{{ end }}"
}

// Conditions for onlyIf. The last looks up the ConfigMap that spec.config names, or else the one named settings.
const (
	wanted       = "$spec.replica"
	primaryReady = `eq (getResourceCondition "Ready" (dig "resources" "primary" dict $.observed)).Status "True"`
	configured   = `getExtraResources $ "config"`
)

const preamble = `{{ $spec := .observed.composite.resource.spec }}
---
{apiVersion: meta.gotemplating.fn.crossplane.io/v1alpha1, kind: ExtraResources, requirements: {config:
  {apiVersion: v1, kind: ConfigMap, namespace: team, matchName: {{ default "settings" $spec.config }} }}}
`

// script sets the go template of a Composition, and keeps its annotations.
func (w *world) script(name string, output ...string) {
	text, err := json.Marshal(preamble + strings.Join(output, ""))
	w.must(err)
	comp := decode[v1.Composition](w.t, `{metadata: {name: `+name+`}, spec: {writeConnectionSecretsToNamespace: team,
  compositeTypeRef: {apiVersion: example.org/v1, kind: XWidget}, mode: Pipeline, pipeline: [
  {step: render, functionRef: {name: function-go-templating}, input: {source: Inline, inline: {template: `+string(text)+`}}},
  {step: ready, functionRef: {name: function-auto-ready}}]}}`)
	if old := w.compositions[name]; old != nil {
		comp.Annotations = old.Annotations
	}
	rev := revision.Of(comp)
	revision.MarkReturn(rev, w.revisions[name])
	comp.Status.CurrentRevision, rev.Spec.Revision = rev.Name, int64(len(w.revisions[name])+1)
	w.compositions[name], w.revisions[name] = comp, append(w.revisions[name], *rev)
}

func (w *world) allowDataLoss(name, value string) {
	comp := w.compositions[name]
	metav1.SetMetaDataAnnotation(&comp.ObjectMeta, object.AnnotationAllowDataLoss, value)
	comp.Status.CurrentRevision = revision.Of(comp).Name
}

// patch does what kubectl patch does.
func (w *world) patch(ref object.Ref, fields string) {
	w.t.Helper()
	stored, store := w.stored(cluster.Query{GVK: ref.GVK()}, ref)
	_, err := store.Merge(w.t.Context(), stored, *decode[map[string]any](w.t, "{"+fields+"}"))
	w.must(err)
}

func (w *world) annotate(ref object.Ref, key, value string) {
	w.t.Helper()
	w.patch(ref, fmt.Sprintf("metadata: {annotations: {%s: %q}}", key, value))
}

func (w *world) setReady(name, status string) {
	w.t.Helper()
	w.patch(databaseRef(name), `status: {conditions: [{type: Ready, status: "`+status+`"}]}`)
}

// provision settles, with a provider that makes each new database ready.
func (w *world) provision() {
	w.t.Helper()
	for before := -1; before != w.memory.Changes(); {
		before = w.memory.Changes()
		w.settle()
		for name := range w.databases() {
			if w.get(databaseRef(name))["status"] == nil {
				w.setReady(name, object.True)
			}
		}
	}
}

func (w *world) wait(d time.Duration) {
	w.t.Helper()
	w.clock.SetTime(w.clock.Now().Add(d))
	w.settle()
}

// databases returns the UID, the external name and the provider config of each Database, by name.
func (w *world) databases() map[string]string {
	all, err := w.memory.List(cluster.Query{GVK: databaseRef("").GVK()})
	w.must(err)
	found := map[string]string{}
	for _, o := range all {
		found[o.Key.Name] = string(o.UID) + " " + meta.GetExternalName(o.Decode()) + " " +
			object.String(o.Decode().Object, "spec", "providerConfigRef", "name")
	}
	return found
}

// lostSince returns the databases that are no longer what they were.
func (w *world) lostSince(before map[string]string) (names []string) {
	now := w.databases()
	for _, name := range slices.Sorted(maps.Keys(before)) {
		if now[name] != before[name] {
			names = append(names, name)
		}
	}
	return names
}

func (w *world) compositeOf(claim object.Ref) object.Ref {
	ref, _ := object.RefAt(w.get(claim), "spec", object.FieldResourceRef)
	return ref
}

var advice = regexp.MustCompile(`(tenon\.dev/[a-z-]+): "([^"]*)"`)

// follow annotates a claim or composite as one of its conditions advises.
func (w *world) follow(ref object.Ref, conditionType string) {
	w.t.Helper()
	message := object.ConditionOf(w.get(ref), conditionType).Message
	line := advice.FindStringSubmatch(message)
	if line == nil {
		w.t.Fatalf("%s of %s has no line to paste: %q", conditionType, ref, message)
	}
	w.annotate(ref, line[1], line[2])
}

// consentAsPlatform annotates a Composition with the line that its status would have.
func (w *world) consentAsPlatform(name string) {
	all, err := w.memory.List(cluster.Query{GVK: compositeRef.GVK(), Labels: object.LabelAwaitsConsent})
	w.must(err)
	consent := deletion.Consent{}
	for _, xr := range all {
		consent.AddAwaited(xr.Decode().Object)
	}
	w.allowDataLoss(name, consent.String())
}

// order applies the claim for the Composition main.
func (w *world) order(spec string) {
	w.t.Helper()
	w.apply(claimRef, "spec: {compositionRef: {name: main}, writeConnectionSecretToRef: {name: conn}, "+spec+"}")
}

// provisioned returns a world in which the claim has its databases.
func provisioned(t *testing.T, spec string, output ...string) *world {
	t.Helper()
	w := newWorld(t)
	w.apply(configMap("settings"), "data: {}")
	w.script("main", output...)
	w.order(spec)
	w.provision()
	return w
}
