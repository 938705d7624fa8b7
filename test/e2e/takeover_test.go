package e2e

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"github.com/go-logr/logr/funcr"
	"github.com/google/go-cmp/cmp"
	"github.com/pkg/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"

	"github.com/tenon-dev/tenon/internal/controller"
	"github.com/tenon-dev/tenon/internal/resource"
	"github.com/tenon-dev/tenon/internal/takeover"
)

const coreGroup = "apiextensions.crossplane.io"

// standInCRD defines one of Crossplane's cluster-scoped kinds, with any spec.
func standInCRD(group, version, kind, plural string) string {
	return fmt.Sprintf(`
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: %[4]s.%[1]s}
spec:
  group: %[1]s
  names: {kind: %[3]s, plural: %[4]s}
  scope: Cluster
  versions:
  - name: %[2]s
    served: true
    storage: true
    subresources: {status: {}}
    schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}
`, group, version, kind, plural)
}

// crossplaneCluster has stand-ins for Crossplane's CRDs, and no engine.
func crossplaneCluster(t *testing.T) *fixture {
	t.Helper()
	t.Parallel()
	f := newIdleCluster(t).fixture(t)
	for _, kind := range []string{"CompositeResourceDefinition", "Composition", "CompositionRevision"} {
		f.put(standInCRD(coreGroup, "v1", kind, strings.ToLower(kind)+"s"))
	}
	return f
}

func crdRef(name string) ref {
	return ref{APIVersion: "apiextensions.k8s.io/v1", Kind: "CustomResourceDefinition", Name: name}
}

var revisionKind = ref{APIVersion: coreGroup + "/v1", Kind: "CompositionRevision"}

// write creates an object and its status as the named manager, by update.
func (f *fixture) write(manager string, o *object) *object {
	f.t.Helper()
	client := f.served(f.t, refTo(o))
	created, err := client.Create(f.t.Context(), o, metav1.CreateOptions{FieldManager: manager})
	must(f.t, errors.Wrapf(err, "cannot create %s", refTo(o)))
	if status := o.Object["status"]; status != nil && o.GetKind() != "CustomResourceDefinition" {
		created.Object["status"] = status
		created, err = client.UpdateStatus(f.t.Context(), created, metav1.UpdateOptions{FieldManager: manager})
		must(f.t, err)
	}
	return created
}

// leave creates an object as Crossplane would, controlled by owner if there is one.
func (f *fixture) leave(owner *object, text string) *object {
	f.t.Helper()
	o := parse(f.t, f.expand(text))[0]
	if owner != nil {
		resource.Set(o.Object, []any{resource.ControllerRef(owner)}, "metadata", "ownerReferences")
	}
	return f.write("crossplane", o)
}

// loadSnapshot recreates recorded objects, owners first, with their field ownership.
func (f *fixture) loadSnapshot(path string) []*object {
	f.t.Helper()
	text, err := os.ReadFile(path)
	must(f.t, err)
	uids := map[types.UID]types.UID{}
	var loaded []*object
	for _, recorded := range parse(f.t, string(text)) {
		o := recorded.DeepCopy()
		for _, name := range []string{"uid", "resourceVersion", "managedFields"} {
			delete(resource.Map(o.Object, "metadata"), name)
		}
		owners := o.GetOwnerReferences()
		for i := range owners {
			owners[i].UID = uids[owners[i].UID]
		}
		o.SetOwnerReferences(owners)
		uids[recorded.GetUID()] = f.write("loader", o).GetUID()
		if managed := resource.Slice(recorded.Object, "metadata", "managedFields"); managed != nil {
			f.patch(f.t, refTo(o), "metadata: {managedFields: "+toJSON(f.t, managed)+"}")
		}
		loaded = append(loaded, f.expect(f.t, refTo(o)))
	}
	return loaded
}

// takeOver starts the engine, and checks that it falls silent, and stays so
// over a restart.
func (f *fixture) takeOver(claims ...ref) {
	f.t.Helper()
	f.restartEngine(f.t)
	for _, claim := range claims {
		f.await(f.t, claim, ready)
	}
	// A watch starts over shortly after its CRD has changed.
	time.Sleep(quietPeriod)
	settle(f.t, f.record())
	requests := f.record()
	f.restartEngine(f.t)
	settle(f.t, requests)
	if got := requests(); len(got) > 0 {
		f.t.Errorf("a restart after the takeover caused requests: %v", got)
	}
}

func sameField(before *object, name string) check { return field(name, before.Object[name]) }

func conditionTypes(want ...string) check {
	return func(o *object) error {
		var got []string
		for _, c := range resource.ConditionsOf(o.Object) {
			// This one lists what it checked.
			if c.Type == "Permitted" && c.Status == "True" {
				c.Message = ""
			}
			got = append(got, c.Type+c.Message)
		}
		slices.Sort(got)
		if diff := cmp.Diff(want, got); diff != "" {
			return errors.Errorf("conditions with their messages (-want +got):\n%s", diff)
		}
		return nil
	}
}

// editTemplates changes each resource template of a Composition, in either dialect.
func (f *fixture) editTemplates(r ref, edit func(template map[string]any)) {
	f.t.Helper()
	spec := resource.Map(f.expect(f.t, r).Object, "spec")
	templates := resource.Slice(spec, "resources")
	for _, step := range resource.Slice(spec, "pipeline") {
		m, _ := step.(map[string]any)
		templates = resource.Slice(m, "input", "resources")
	}
	for _, template := range templates {
		m, _ := template.(map[string]any)
		edit(m)
	}
	f.patch(f.t, r, "spec: "+toJSON(f.t, spec))
}

func TestTakeoverOfSnapshots(t *testing.T) {
	t.Parallel()
	for _, version := range []string{"v1.20", "v2.3"} {
		t.Run(version, func(t *testing.T) {
			path := sharedPath(t, "takeover", "crossplane-"+version+".yaml")
			f := crossplaneCluster(t)
			before := f.loadSnapshot(path)
			orders := ref{APIVersion: "acme.example.org/v1", Kind: "Db", Namespace: "team-a", Name: "orders"}
			pinned := orders
			pinned.Name = "pinned"
			f.takeOver(orders, pinned)
			f.expectAdopted(before)

			xr, pinnedXR := f.compositeOf(orders), f.compositeOf(pinned)
			f.expect(t, xr, conditionTypes("Ready", "Synced"))
			server, pinnedServer := f.child(xr, "server"), f.expect(t, f.child(pinnedXR, "server"), field("spec.edition", "one"))

			f.patch(t, orders, "spec: {tags: null}")
			f.await(t, xr, field("spec.tags", nil))
			f.await(t, server, field("spec.tags", nil))
			f.editTemplates(ref{APIVersion: coreGroup + "/v1", Kind: "Composition", Name: "db"}, func(template map[string]any) {
				delete(resource.Map(template, "base", "spec"), "edition")
			})
			f.await(t, server, field("spec", value(t, "{gb: 20}")))
			f.expect(t, refTo(pinnedServer), untouched(pinnedServer))

			f.delete(t, orders)
			f.awaitGone(t, xr, server, ref{APIVersion: "v1", Kind: "Secret", Namespace: "team-a", Name: "orders"})
		})
	}
}

// expectAdopted checks that the same objects are there, with the same content.
func (f *fixture) expectAdopted(before []*object) {
	f.t.Helper()
	counts := map[ref]int{}
	for _, o := range before {
		now := f.expect(f.t, refTo(o), sameAs(o), sameField(o, "data"), field("metadata.ownerReferences", resource.Value(o.Object, "metadata", "ownerReferences")))
		switch o.GetKind() {
		case "CustomResourceDefinition":
			path := "spec.versions[0].schema.openAPIV3Schema.properties.spec.properties." + resource.FieldPublishTo
			version, _ := resource.Slice(o.Object, "spec", "versions")[0].(map[string]any)
			must(f.t, field(path, resource.Value(version, "schema", "openAPIV3Schema", "properties", "spec", "properties", resource.FieldPublishTo))(now))
		case "Namespace", "CompositeResourceDefinition":
		default:
			must(f.t, verify(now, []check{sameField(o, "spec")}))
			counts[ref{APIVersion: o.GetAPIVersion(), Kind: o.GetKind(), Namespace: o.GetNamespace()}]++
		}
	}
	for kind, want := range counts {
		if got := f.list(f.t, kind, ""); len(got) != want {
			f.t.Errorf("there are %d objects of kind %s, want %d", len(got), kind.Kind, want)
		}
	}
}

// generatedCRD is a CRD as Crossplane v1 generates it, in brief.
func generatedCRD(kind, scope string) string {
	return strings.NewReplacer("scope: Cluster", "scope: "+scope, "x-kubernetes-preserve-unknown-fields: true}", `properties: {
      spec: {type: object, x-kubernetes-preserve-unknown-fields: true, properties: {publishConnectionDetailsTo: {type: object, properties: {name: {type: string}}}}},
      status: {type: object, x-kubernetes-preserve-unknown-fields: true, properties: {conditions: {
        type: array, x-kubernetes-list-type: map, x-kubernetes-list-map-keys: [type],
        items: {type: object, required: [type], x-kubernetes-preserve-unknown-fields: true, properties: {type: {type: string}}}}}}}}`,
	).Replace(standInCRD("GROUP", "v1", kind, strings.ToLower(kind)+"s"))
}

const (
	// asWritten is a Composition's spec in its manifest, and asDefaulted the same
	// as Crossplane v1 stores it.
	asWritten = `
  compositeTypeRef: {apiVersion: GROUP/v1, kind: XWidget}
  resources:
  - name: part
    base: {apiVersion: GROUP/v1, kind: Part, spec: {tier: gold, region: north, backup: {enabled: true}}}
    patches: [{fromFieldPath: spec.size}]`
	asDefaulted = `
  compositeTypeRef: {apiVersion: GROUP/v1, kind: XWidget}
  mode: Resources
  publishConnectionDetailsWithStoreConfigRef: {name: default}
  resources:
  - name: part
    base: {apiVersion: GROUP/v1, kind: Part, spec: {tier: gold, region: north, backup: {enabled: true}}}
    patches: [{type: FromCompositeFieldPath, fromFieldPath: spec.size}]
    readinessChecks: [{type: MatchCondition, matchCondition: {type: Ready, status: "True"}}]`

	compositionHead = "apiVersion: apiextensions.crossplane.io/v1\nkind: Composition\nmetadata: {name: widget}\nspec:"
	since           = `lastTransitionTime: "2020-01-01T00:00:00Z"`
)

// leaveWidget creates what Crossplane v1 leaves for one claim when it writes
// everything by update. The child is last.
func (f *fixture) leaveWidget() []*object {
	f.t.Helper()
	f.put(partCRD)
	xrd := f.leave(nil, widgetXRD)
	composition := f.leave(nil, compositionHead+asDefaulted)
	objects := []*object{
		f.leave(xrd, generatedCRD("Widget", "Namespaced")), f.leave(xrd, generatedCRD("XWidget", "Cluster")), composition,
		f.leave(composition, `
apiVersion: apiextensions.crossplane.io/v1
kind: CompositionRevision
metadata: {name: widget-0a1b2c3, labels: {crossplane.io/composition-name: widget, crossplane.io/composition-hash: 0a1b2c3d}}
spec:
  revision: 4`+asDefaulted),
	}
	const chosen = "size: big, compositionRef: {name: widget}, compositionRevisionRef: {name: widget-0a1b2c3}"
	const labels = "labels: {crossplane.io/composite: a-x7k2p, crossplane.io/claim-name: a, crossplane.io/claim-namespace: NS}"
	claim := f.leave(nil, `
apiVersion: GROUP/v1
kind: Widget
metadata: {name: a, namespace: NS, finalizers: [finalizer.apiextensions.crossplane.io]}
spec: {`+chosen+`, compositeDeletePolicy: Background, resourceRef: {apiVersion: GROUP/v1, kind: XWidget, name: a-x7k2p}}`)
	xr := f.leave(nil, `
apiVersion: GROUP/v1
kind: XWidget
metadata: {name: a-x7k2p, `+labels+`, finalizers: [composite.apiextensions.crossplane.io]}
spec: {`+chosen+`, compositionUpdatePolicy: Automatic, claimRef: {apiVersion: GROUP/v1, kind: Widget, namespace: NS, name: a},
  resourceRefs: [{apiVersion: GROUP/v1, kind: Part, name: a-x7k2p-m4q9z}]}
status:
  conditions:
  - {type: Ready, status: "False", reason: Creating, message: "Unready resources: part", `+since+`}
  - {type: Responsive, status: "True", reason: WatchCircuitClosed, `+since+`}`)
	// An earlier template set retained, and the server filled in backup.hour.
	part := f.leave(xr, `
apiVersion: GROUP/v1
kind: Part
metadata: {name: a-x7k2p-m4q9z, generateName: a-x7k2p-, `+labels+`, annotations: {crossplane.io/composition-resource-name: part}}
spec: {tier: gold, size: big, retained: "yes", backup: {enabled: true, hour: 3}}`)
	f.markReady(refTo(part))
	resource.Set(part.Object, "north", "spec", "region")
	part.SetResourceVersion(f.expect(f.t, refTo(part)).GetResourceVersion())
	part.SetManagedFields(nil)
	part, err := f.served(f.t, refTo(part)).Update(f.t.Context(), part, metav1.UpdateOptions{FieldManager: "crossplane-part-provider"})
	must(f.t, err)
	return append(objects, claim, xr, part)
}

func TestTakeoverOfFields(t *testing.T) {
	f := crossplaneCluster(t)
	before := f.leaveWidget()
	composition, part := refTo(before[2]), refTo(before[len(before)-1])
	claim, xr := refTo(before[4]), refTo(before[5])
	f.takeOver(claim)
	f.expectAdopted(before)
	f.expect(t, xr, conditionTypes("Ready", "Synced"))

	// Applied again, the manifest loses Crossplane's defaults, and is still the same.
	f.patch(t, composition, "spec:\n  mode: null\n  publishConnectionDetailsWithStoreConfigRef: null"+f.expand(asWritten))
	f.await(t, composition, field("metadata.generation", int64(2)), field("status.conditions[1].observedGeneration", int64(2)), field("status.currentRevision", "widget-0a1b2c3"))
	f.awaitCount(revisionKind, 1)

	f.patch(t, claim, "spec: {size: null}")
	f.await(t, xr, field("spec.size", nil))
	f.editTemplates(composition, func(template map[string]any) { resource.Set(template, map[string]any{"other": "1"}, "base", "spec") })
	f.await(t, part, field("spec", value(t, `{other: "1", retained: "yes", region: north}`)))
	f.awaitCount(revisionKind, 2)
	f.patch(t, composition, `metadata: {annotations: {note: new}}`)
	f.awaitCount(revisionKind, 3)
	f.expectRest(xr)
}

func TestTakeoverOfRestoredFields(t *testing.T) {
	f := isolate(t)
	f.define()
	f.put(partCRD)
	f.put(strings.Replace(compositionHead, "widget", "NS", 1) + asWritten)
	const labels = "labels: {crossplane.io/composite: a}"
	part := f.write("backup-tool", parse(t, f.expand(`
apiVersion: GROUP/v1
kind: Part
metadata: {name: a-m4q9z, `+labels+`, annotations: {crossplane.io/composition-resource-name: part}}
spec: {size: big}`))[0])
	f.markReady(refTo(part))
	xr := f.put(`{apiVersion: GROUP/v1, kind: XWidget, metadata: {name: a}, spec: {size: big, resourceRefs: [{apiVersion: GROUP/v1, kind: Part, name: a-m4q9z}]}}`)
	f.await(t, xr, ready)
	f.patch(t, xr, "spec: {size: null}")
	f.await(t, refTo(part), sameAs(part), field("spec.size", nil))
}

func TestTakeoverReportsSecretStores(t *testing.T) {
	f := crossplaneCluster(t)
	before := f.leaveWidget()
	composition, claim, xr := refTo(before[2]), refTo(before[4]), refTo(before[5])
	for _, r := range []ref{claim, xr} {
		f.patch(t, r, "spec: {publishConnectionDetailsTo: {name: vaulted}}")
	}
	f.takeOver(claim)
	f.await(t, composition, conditionTypes("Permitted", "Synced", "Valid"))

	xrd := ref{APIVersion: coreGroup + "/v1", Kind: "CompositeResourceDefinition", Name: "xwidgets." + f.group}
	f.patch(t, xrd, `spec: {versions: [{name: v1, served: true, referenceable: true, schema: {openAPIV3Schema: {properties: {spec: {properties: {size: {type: string}}}}}}}]}`)
	const properties = "spec.versions[0].schema.openAPIV3Schema.properties.spec.properties."
	for _, plural := range []string{"widgets", "xwidgets"} {
		f.await(t, crdRef(plural+"."+f.group), field(properties+"size.type", "string"), field(properties+"publishConnectionDetailsTo.type", "object"))
	}
	f.patch(t, composition, "spec: {publishConnectionDetailsWithStoreConfigRef: {name: vault}}")
	f.await(t, composition, condition("Valid", "True", "secret stores are unsupported"))
	for _, r := range []ref{claim, xr} {
		f.await(t, r, field("spec.publishConnectionDetailsTo.name", "vaulted"), condition("Synced", "True", "secret stores are unsupported"))
	}
}

// deadService is where Crossplane's pods used to answer.
const deadService = "clientConfig: {service: {namespace: NS, name: crossplane-webhooks}}"

func (f *fixture) leaveWebhooks(kind, name, resources string, webhooks ...string) *object {
	f.t.Helper()
	text := "apiVersion: admissionregistration.k8s.io/v1\nkind: " + kind + "WebhookConfiguration\nmetadata: {name: " + name + "}\nwebhooks:"
	for _, webhook := range webhooks {
		text += "\n- {name: " + webhook + ", " + deadService + `, sideEffects: None, admissionReviewVersions: [v1],
  rules: [{apiGroups: ["*"], apiVersions: ["*"], operations: ["*"], resources: [` + resources + "]}]}"
	}
	return f.leave(nil, text)
}

func TestTakeoverOfCRDsAndWebhooks(t *testing.T) {
	f := crossplaneCluster(t)
	const oldVersion = "  - {name: v1beta1, served: true, storage: false, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}\n"
	const conversion = "  conversion: {strategy: Webhook, webhook: {conversionReviewVersions: [v1], " + deadService + "}}\n"
	revisions := f.put(strings.Replace(standInCRD(coreGroup, "v1", "CompositionRevision", "compositionrevisions"),
		"unknown-fields: true}", "unknown-fields: true, properties: {spec: {type: object, x-kubernetes-preserve-unknown-fields: true, properties: {exotic: {type: string}}}}}", 1) + oldVersion + conversion)
	f.patch(t, revisions, "status: {storedVersions: [v1beta1, v1]}", "status")
	revision := f.leave(nil, `{apiVersion: apiextensions.crossplane.io/v1, kind: CompositionRevision, metadata: {name: old},
spec: {revision: 1, exotic: kept, compositeTypeRef: {apiVersion: GROUP/v1, kind: XWidget}}}`)
	locks := f.put(standInCRD("pkg.crossplane.io", "v1", "Lock", "locks") + oldVersion + conversion)
	providers := []*object{
		f.expect(t, f.put(standInCRD("aws.crossplane.io", "v1", "Bucket", "buckets")+oldVersion+conversion)),
		f.leaveWebhooks("Validating", "crossplane-provider-aws", "buckets", "buckets.aws.crossplane.io"),
	}
	core := []ref{
		refTo(f.leaveWebhooks("Validating", "crossplane", "compositions, compositeresourcedefinitions", "compositions."+coreGroup)),
		refTo(f.leaveWebhooks("Validating", "crossplane-no-usages", "configmaps", "nousages.protection.crossplane.io")),
	}
	mixed := f.leaveWebhooks("Mutating", "crossplane", "buckets", "compositions."+coreGroup, "audit.example.org")

	f.takeOver()
	f.awaitGone(t, core...)
	f.expect(t, refTo(mixed), field("webhooks", resource.Slice(mixed.Object, "webhooks")[1:]))
	for _, o := range providers {
		f.expect(t, refTo(o), sameField(o, "spec"), sameField(o, "webhooks"))
	}
	f.expect(t, locks, field("spec.conversion.strategy", "None"))
	f.expect(t, revisions, field("status.storedVersions", []any{"v1beta1", "v1"}))
	f.expect(t, refTo(revision), field("spec.exotic", "kept"))
	f.expect(t, ref{APIVersion: coreGroup + "/v1beta1", Kind: "CompositionRevision", Name: "old"})

	f.define()
	f.compose("", "", inResources(configMap("one", "")))
	f.await(t, f.claim("a", "size: big"), ready)
}

// lease applies an engine's leader lease, renewed as by a clock that is off by skew.
func (f *fixture) lease(name, holder string, skew time.Duration) ref {
	f.t.Helper()
	return f.put(fmt.Sprintf(`{apiVersion: coordination.k8s.io/v1, kind: Lease, metadata: {name: %s, namespace: NS},
spec: {holderIdentity: %q, leaseDurationSeconds: 60, renewTime: %q}}`, name, holder, time.Now().Add(skew).UTC().Format(metav1.RFC3339Micro)))
}

// renewing renews Crossplane's lease until run returns.
func (f *fixture) renewing(skew time.Duration, run func() error) error {
	f.t.Helper()
	f.lease(takeover.CrossplaneLease, "pod-1", skew)
	done := make(chan error, 1)
	go func() { done <- run() }()
	for deadline := time.Now().Add(patience); time.Now().Before(deadline); {
		select {
		case err := <-done:
			return err
		case <-time.After(time.Second):
			f.lease(takeover.CrossplaneLease, "pod-1", skew)
		}
	}
	return nil
}

func expectLeaseRefusal(t *testing.T, err error) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), `Crossplane is running: "pod-1" holds the Lease`) {
		t.Fatalf("error = %v, want one that names Crossplane's lease", err)
	}
}

func TestTakeoverWaitsForTheLease(t *testing.T) {
	f := crossplaneCluster(t)
	requests := f.record()
	for _, skew := range []time.Duration{0, time.Hour, -time.Hour} {
		expectLeaseRefusal(t, f.renewing(skew, f.startEngine))
	}
	if got := requests(); len(got) > 0 {
		t.Errorf("an engine that refused to start made requests: %v", got)
	}

	// Expired; then expired by the server's record, its holder's clock having
	// been ahead; then released.
	f.lease(takeover.CrossplaneLease, "pod-1", -time.Hour)
	f.restartEngine(t)
	f.stopEngine()
	lease := f.expect(t, f.lease(takeover.CrossplaneLease, "pod-1", time.Hour))
	entries := lease.GetManagedFields()
	entries[0].Manager, entries[0].Time = "crossplane", &metav1.Time{Time: time.Now().Add(-time.Hour)}
	f.patch(t, refTo(lease), "metadata: {managedFields: "+toJSON(t, entries)+"}")
	f.restartEngine(t)
	f.stopEngine()
	f.lease(takeover.CrossplaneLease, "", 0)

	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	started, done := make(chan struct{}), make(chan error, 1)
	go func() {
		done <- controller.Run(ctx, f.config, controller.Options{Logger: logr.Discard(), Started: func() { close(started) }})
	}()
	select {
	case err := <-done:
		t.Fatalf("a released lease stopped the engine: %v", err)
	case <-started:
	}
	expectLeaseRefusal(t, f.renewing(0, func() error { return <-done }))

	// Once Tenon has led, a tenant's Lease no longer counts.
	own := f.fixture(t)
	guard := func(crossplane string) error {
		_, err := takeover.NewGuard(t.Context(), f.config, takeover.Namespaces{Crossplane: crossplane, Tenon: own.ns}, logr.Discard())
		return err
	}
	f.lease(takeover.CrossplaneLease, "pod-1", 0)
	expectLeaseRefusal(t, guard("crossplane-system"))
	own.lease(takeover.TenonLease, "", 0)
	must(t, guard("crossplane-system"))
	expectLeaseRefusal(t, guard(f.ns))
}

func TestTakeoverLogsThatItCannotSeeLeases(t *testing.T) {
	t.Parallel()
	cfg := rest.CopyConfig(shared.cluster(t).config)
	cfg.Impersonate.UserName = "nobody"
	var logged strings.Builder
	_, err := takeover.NewGuard(t.Context(), cfg, takeover.Namespaces{}, funcr.New(func(_, line string) { logged.WriteString(line) }, funcr.Options{}))
	if err != nil || !strings.Contains(logged.String(), "Cannot tell whether Crossplane is running") {
		t.Errorf("error = %v, log = %q", err, &logged)
	}
}
