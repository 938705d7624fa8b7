package e2e

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"io"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tenon-dev/tenon/internal/controller"
	"github.com/tenon-dev/tenon/internal/controller/function"
	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/core/shard"
)

const (
	convertedXRD = `
apiVersion: apiextensions.crossplane.io/v1
kind: CompositeResourceDefinition
metadata: {name: xwidgets.GROUP}
spec:
  group: GROUP
  names: {kind: XWidget, plural: xwidgets}
  claimNames: {kind: Widget, plural: widgets}
  offerClasses: true
  versions:`
	firstVersion = `
  - name: v1
    served: true
    referenceable: FIRST
    schema:
      openAPIV3Schema:
        type: object
        properties:
          spec: {type: object, properties: {maxConns: {type: string}, gb: {type: integer}, region: {type: string}}}
          status: {type: object, properties: {shown: {type: string}}}`
	secondVersion = `
  - name: v2
    served: true
    referenceable: SECOND
    schema:
      openAPIV3Schema:
        type: object
        properties:
          spec: {type: object, properties: {limit: {type: string}, storage: {type: string}, zone: {type: string}, tier: {type: string}}}
          status: {type: object, properties: {applied: {type: string}}}`
	versionChanges = `
    changes:
    - move: {from: spec.maxConns, to: spec.limit}
    - move: {from: spec.region, to: spec.zone}
    - move: {from: status.shown, to: status.applied}
    - convert: {from: spec.gb, to: spec.storage, forward: "string(self) + 'Gi'", backward: "int(self.replace('Gi', ''))"}`
)

func TestVersionsAreConverted(t *testing.T) {
	t.Parallel()
	f := newCluster(t).fixture(t)
	definition := func(referenceable string, parts ...string) string {
		first := map[bool]string{true: "true", false: "false"}
		return f.expand(strings.NewReplacer("FIRST", first[referenceable == "v1"], "SECOND", first[referenceable == "v2"]).
			Replace(convertedXRD + strings.Join(parts, "")))
	}
	composition := func(version, from, to string) string {
		return f.expand("apiVersion: apiextensions.crossplane.io/v1\nkind: Composition\nmetadata: {name: NS}\nspec:\n" +
			"  compositeTypeRef: {apiVersion: GROUP/" + version + ", kind: XWidget}\n" + indent(inResources(configMap("a", "",
			"{fromFieldPath: spec."+from+", toFieldPath: data.limit}",
			"{type: ToCompositeFieldPath, fromFieldPath: data.limit, toFieldPath: status."+to+"}")), 2))
	}
	second := func(r ref) ref { r.APIVersion = f.group + "/v2"; return r }
	served := currentlyTrue("Established", "Offered")

	xrd := f.put(definition("v1", firstVersion))
	f.await(t, xrd, served)
	f.put(composition("v1", "maxConns", "shown"))
	class := f.put(`{apiVersion: GROUP/v1, kind: XWidgetClass, metadata: {name: all},
  spec: {compositionRef: {name: NS}, defaultFor: {}, defaults: {region: north}}}`)
	claim := f.claim("db", `maxConns: "5", gb: 2`)
	f.await(t, claim, ready, field("status.shown", "5"))
	xr := f.compositeOf(claim)
	child := f.expect(t, f.child(xr, "a"))

	// An edit that would lose a value is held, and a plan says so first.
	lossy := definition("v1", firstVersion, secondVersion,
		strings.Replace(versionChanges, "int(self.replace('Gi', ''))", "1", 1))
	expectOutput(t, f.tenon(t, lossy, "plan", "-f", "-"), 2, "spec.gb does not come back from v2")
	f.put(lossy)
	f.await(t, xrd, condition("Established", "False", "spec.gb does not come back from v2 as it was"))
	f.put(definition("v1", firstVersion, secondVersion, versionChanges))
	f.await(t, xrd, served)
	f.await(t, second(claim), field("spec.limit", "5"), field("spec.storage", "2Gi"), field("status.applied", "5"))
	f.await(t, second(class), field("spec.defaults", value(t, "{zone: north}")))

	// Two managers apply through two versions.
	f.patch(t, second(claim), `spec: {tier: gold}`)
	f.claim("db", `maxConns: "6", gb: 2`)
	f.await(t, refTo(child), field("data.limit", "6"))
	f.await(t, second(xr), field("spec.tier", "gold"), field("spec.zone", "north"))
	f.claim("db", `maxConns: "6"`)
	f.await(t, second(xr), field("spec.tier", "gold"), field("spec.storage", nil))

	// The Composition goes on at its version while the objects move to another.
	moved := definition("v2", firstVersion, secondVersion, versionChanges)
	limit := func(rule string) {
		f.put(`{apiVersion: tenon.dev/v1alpha1, kind: ClaimPolicy, metadata: {name: NS}, spec: {claimTypes: [{group: GROUP, kind: Widget}], rules: [{expression: "` + rule + `"}]}}`)
	}
	limit("object.spec.?maxConns.orValue('') != '9'")
	expectOutput(t, f.tenon(t, moved, "plan", "-f", "-"), 2, "a rule reads spec.maxConns", "ClaimPolicy "+f.ns)
	limit("(object.apiVersion.endsWith('/v2') ? object.spec.?limit : object.spec.?maxConns).orValue('') != '9'")
	expectOutput(t, f.tenon(t, moved, "plan", "-f", "-"), 1, "0 claims affected")
	f.put(moved)
	f.await(t, xrd, served)
	for _, plural := range []string{"widgets", "xwidgets", "xwidgetclasses"} {
		f.await(t, f.crdRef(plural), field("status.storedVersions", []any{"v2"}))
	}
	f.claim("db", `maxConns: "7"`)
	f.await(t, refTo(child), sameAs(child), field("data.limit", "7"))
	f.await(t, claim, currentlyTrue("Ready", "Synced"), field("status.shown", "7"))
	f.expectRest(second(xr))
	eventually(t, func() error {
		_, err := f.served(t, claim).Create(t.Context(), parse(t, f.expand(
			`{apiVersion: GROUP/v1, kind: Widget, metadata: {name: big, namespace: NS}, spec: {maxConns: "9"}}`))[0],
			metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
		return policyRefusal(err, "this must hold")
	})
	f.patch(t, second(claim), `spec: {storage: 1Ti}`)
	f.await(t, second(claim), condition("CompositeSynced", "False", "cannot convert to v1: spec.storage"))
	f.await(t, f.put(`{apiVersion: tenon.dev/v1alpha1, kind: Action, metadata: {name: note.widgets.GROUP}, spec: {
  compositeTypeRef: {apiVersion: GROUP/v1, kind: XWidget}, pipeline: [{step: a, functionRef: {name: function-auto-ready}}]}}`),
		currentlyTrue("Ready"))
	f.await(t, f.put(actionRun("note", "note.widgets", "db", "")), condition("Succeeded", "False", "cannot convert to v1"))
	f.patch(t, second(claim), `spec: {storage: null}`)
	expectOutput(t, tenonOffline(t, moved+"\n---\n"+composition("v1", "maxConns", "shown")+"\n---\n"+
		f.expand(`{apiVersion: GROUP/v2, kind: XWidget, metadata: {name: a}, spec: {limit: eleven}}`), "render", "-"),
		0, "limit: eleven", "applied: eleven")

	// Without the engine, only the other versions are out of reach.
	f.stopEngine()
	f.expect(t, second(claim), field("spec.limit", "7"))
	if _, err := f.tryGet(claim); err == nil {
		t.Error("a claim was converted with no engine")
	}
	f.restartEngine(t)
	f.await(t, claim, field("spec.maxConns", "7"))

	last := definition("v2", secondVersion)
	f.put(last)
	f.await(t, xrd, condition("Established", "False", "is for version v1, which is not listed"))
	// The Composition moves to the new version in waves, and the version stays until the last composite has.
	other := f.claim("other", `maxConns: "1"`)
	f.await(t, other, ready)
	staged := composition("v2", "limit", "applied") + "\n  rollout: {waves: [1], soak: 0s, paused: true}"
	comp := f.put(staged)
	f.await(t, xrd, condition("Established", "False", "CompositionRevision "+f.ns, "is for version v1"))
	f.claim("other", `maxConns: "2"`)
	f.await(t, other, currentlyTrue("Ready", "Synced"), field("status.shown", "2"))
	f.patch(t, comp, `spec: {rollout: {paused: false}}`)
	eventually(t, func() error {
		f.clock.step(time.Second)
		return verify(f.expect(t, xrd), []check{served})
	})
	f.await(t, f.crdRef("widgets"), field("spec.conversion.strategy", "None"), lacks("tenon.dev/changes"))
	f.put(`{apiVersion: GROUP/v2, kind: Widget, metadata: {name: db, namespace: NS}, spec: {limit: "8"}}`)
	f.await(t, refTo(child), sameAs(child), field("data.limit", "8"))
	f.await(t, second(claim), currentlyTrue("Ready", "Synced"), field("status.applied", "8"), field("spec.tier", "gold"))
}

// The stored spec stays as it is, and only the Composition sees the new default.
func TestDefaultOfAnotherVersionIsAPlatformChange(t *testing.T) {
	t.Parallel()
	f := newCluster(t).fixture(t)
	definition := func(tier string) string {
		return strings.NewReplacer("FIRST", "true", "SECOND", "false", "tier: {type: string}", tier).
			Replace(convertedXRD + firstVersion + secondVersion + versionChanges)
	}
	f.await(t, f.put(definition("tier: {type: string}")), currentlyTrue("Established", "Offered"))
	f.put(`
apiVersion: apiextensions.crossplane.io/v1
kind: Composition
metadata: {name: NS}
spec:
  compositeTypeRef: {apiVersion: GROUP/v2, kind: XWidget}
  mode: Pipeline
  pipeline:
  - step: render
    functionRef: {name: function-go-templating}
    input:
      apiVersion: gotemplating.fn.crossplane.io/v1beta1
      kind: GoTemplate
      source: Inline
      inline:
        template: |
          {{ if not .observed.composite.resource.spec.tier }}
          apiVersion: v1
          kind: Secret
          metadata: {namespace: NS, name: data, annotations: {gotemplating.fn.crossplane.io/composition-resource-name: a, gotemplating.fn.crossplane.io/ready: "True"}}
          {{ end }}`)
	claim := f.claim("db", `maxConns: "1"`)
	f.await(t, claim, ready)
	child := f.expect(t, f.child(f.compositeOf(claim), "a"))
	f.put(definition("tier: {type: string, default: gold}"))
	f.await(t, claim, condition("DeletionHeld", "True", "XRD"))
	f.expect(t, refTo(child), sameAs(child))
}

func TestStandbyConverts(t *testing.T) {
	t.Parallel()
	f := newClusterWithoutEngine(t).fixture(t)
	leader := f.newReplica(t).run(t, shard.Share{})
	f.await(t, f.put(strings.NewReplacer("FIRST", "true", "SECOND", "false").
		Replace(convertedXRD+firstVersion+secondVersion+versionChanges)), currentlyTrue("Established", "Offered"))
	address, err := freeAddress()
	must(t, err)
	standby := f.newReplica(t)
	must(t, standby.runEngine(controller.Options{
		Logger: engineLog(), HealthAddress: standby.health, ConversionAddress: address,
		LeaderElection: true, LeaderElectionNamespace: function.DefaultNamespace,
	}))
	t.Cleanup(standby.stopEngine)
	eventually(t, func() error { return standby.probe(t) })

	config := object.Map(f.expect(t, f.crdRef("widgets")).Object, "spec", "conversion", "webhook", "clientConfig")
	webhook, err := url.Parse(object.String(config, "url"))
	must(t, err)
	ca, err := base64.StdEncoding.DecodeString(object.String(config, "caBundle"))
	must(t, err)
	trusted := &tls.Config{RootCAs: x509.NewCertPool()}
	trusted.RootCAs.AppendCertsFromPEM(ca)
	webhook.Host = address
	client := &http.Client{Transport: &http.Transport{TLSClientConfig: trusted, DisableKeepAlives: true}}
	response, err := client.Post(webhook.String(), "application/json", strings.NewReader(f.expand(
		`{"request": {"desiredAPIVersion": "GROUP/v2", "objects": [{"apiVersion": "GROUP/v1", "spec": {"gb": 3}}]}}`)))
	must(t, err)
	answer, err := io.ReadAll(response.Body)
	must(t, err)
	must(t, response.Body.Close())
	must(t, containsAll(string(answer), `"storage":"3Gi"`, `"metadata":{}`))

	leader.stopEngine()
	f.await(t, f.crdRef("widgets"), field("spec.conversion.webhook.clientConfig.url", webhook.String()))
	standby.stopEngine()
	expectOutput(t, f.tenon(t, "", "migrate", "back", "--to", "v2.3"), 2, "only Tenon converts between its versions")
}
