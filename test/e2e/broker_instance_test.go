package e2e

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tenon-dev/tenon/internal/catalog/osb/server"
	"github.com/tenon-dev/tenon/internal/core/object"
)

// brokerWithPlans serves the Compositions a and b.
func brokerWithPlans(f *fixture, o server.Options) *brokerReplica {
	f.t.Helper()
	f.put(brokerXRD)
	f.compose("-a", "", brokerResources)
	f.compose("-b", "", brokerResources)
	b := f.startBroker(o)
	b.awaitPlans("a", "b")
	return b
}

func TestBrokerLifecycle(t *testing.T) {
	f := isolate(t)
	b := brokerWithPlans(f, server.Options{})
	const id, order = "../An ID/with?odd#text %41 é", `parameters: {size: 9007199254740993, state: down, tuning: {a: "1", b: "2"}}`

	b.want(b.poll(id, "provision"), 404)
	b.want(b.send("PUT", brokerPath(id), b.body("b", order)), 422, "AsyncRequired")
	b.want(b.provision(id, "b", order+`, context: {platform: kubernetes, namespace: kube-system}`), 202, `"operation":"provision"`)
	claim := b.claimOf(id)
	f.expect(t, claim, field("spec.compositionRef.name", f.ns+"-b"), field("spec.size", int64(9007199254740993)))

	// While it is being provisioned.
	if r := b.awaitPoll(id, "provision", 200, "in progress", "settings"); r.header.Get("Retry-After") == "" {
		t.Error("there is no Retry-After")
	}
	b.want(b.provision(id, "b", order), 202, `"operation":"provision"`)
	b.want(b.provision(id, "a", order), 409)
	b.want(b.provision(id, "b", `parameters: {size: 1}`), 409)
	b.want(b.provision(id, "b", order+`, space_guid: another`), 409)
	b.want(b.send("GET", brokerPath(id), ""), 404)
	b.want(b.update(id, "", `parameters: {size: 2}`), 422, "ConcurrencyError")
	b.want(b.bind(id, "early", "b", ""), 422, "ConcurrencyError")

	// Another process knows all that the first did.
	serviceID, plans := b.serviceID, b.plans
	b.stop()
	b = f.startBroker(server.Options{})
	if b.awaitPlans("a", "b"); b.serviceID != serviceID || b.plans["b"] != plans["b"] {
		t.Errorf("the IDs changed from %s %v to %s %v", serviceID, plans, b.serviceID, b.plans)
	}
	f.patch(t, claim, `spec: {state: up}`)
	b.awaitPoll(id, "provision", 200, "succeeded")
	b.want(b.provision(id, "b", order), 200)

	// An update is a merge patch, and ends only at the claim's new generation.
	b.want(b.send("PATCH", brokerPath(id), b.body("", `parameters: {size: 2}`)), 422, "AsyncRequired")
	b.want(b.update(id, "a", `parameters: {size: 2}`), 422, "lose its data")
	b.want(b.update(id, "", `plan_id: nonsense`), 400, "plan_id")
	b.want(b.update(id, "", `service_id: nonsense`), 400, "service_id")
	b.want(b.update(id, "", `parameters: {size: 0}`), 400, "spec.size")
	b.want(b.update(id, "", `parameters: {colour: red}`), 400, "spec.colour")
	b.want(b.update(id, "", `parameters: {resourceRef: null}`), 400, "resourceRef")
	b.want(b.update("unknown", "", ""), 404)
	f.expect(t, claim, field("spec.size", int64(9007199254740993)))
	b.want(b.update(id, "", `context: {instance_name: renamed}`), 200)

	const stuck = `parameters: {size: 2, state: stuck, tuning: {a: null, c: "3"}}`
	b.want(b.update(id, "b", stuck), 202, `"operation":"update"`)
	b.want(b.poll(id, "update"), 200, "in progress")
	b.want(b.poll(id, "provision"), 200, "succeeded")
	b.want(b.update(id, "b", stuck), 202, `"operation":"update"`)
	b.want(b.send("GET", brokerPath(id), ""), 422, "ConcurrencyError")
	b.want(b.update(id, "", `parameters: {state: null}`), 202)
	b.awaitPoll(id, "update", 200, "succeeded")
	settings := f.child(f.compositeOf(claim), "settings")
	f.expect(t, settings, field("data.size", "2"))
	b.same(b.want(b.send("GET", brokerPath(id), ""), 200).body,
		`{service_id: `+serviceID+`, plan_id: `+plans["b"]+`, parameters: {size: 2, tuning: {b: "2", c: "3"}}}`)
	before := f.expect(t, claim)
	b.want(b.update(id, "b", `parameters: {size: 2}`), 200)
	b.want(b.poll(id, "update"), 200, "succeeded")
	f.expect(t, claim, untouched(before))

	// What has been provisioned stays so through a later fault.
	f.patch(t, claim, `spec: {state: down}`)
	f.await(t, claim, condition("Ready", "False"))
	b.want(b.poll(id, ""), 200, "succeeded")
	b.want(b.send("GET", brokerPath(id), ""), 200)

	// An XRD that has left the catalog keeps its instances.
	f.patch(t, ref{APIVersion: "apiextensions.crossplane.io/v1", Kind: "CompositeResourceDefinition", Name: "xwidgets." + f.group}, `metadata: {labels: {tenon.dev/broker: null}}`)
	b.awaitPlans()
	b.want(b.provision("late", "a", `parameters: {size: 1}`), 400, "service_id")

	f.patch(t, settings, `metadata: {finalizers: [example.org/hold]}`)
	b.want(b.send("DELETE", brokerPath(id)+"?accepts_incomplete=true", ""), 400, "plan_id and service_id")
	b.want(b.send("DELETE", brokerPath(id)+"?plan_id=any&service_id="+serviceID, ""), 422, "AsyncRequired")
	b.want(b.poll(id, "deprovision"), 200, "failed")
	b.want(b.remove(id), 202, `"operation":"deprovision"`)
	b.awaitPoll(id, "deprovision", 200, "in progress", "XWidget")
	b.want(b.remove(id), 202, `"operation":"deprovision"`)
	b.want(b.update(id, "", `parameters: {size: 3}`), 422, "ConcurrencyError")
	f.patch(t, settings, `metadata: {finalizers: []}`)
	b.awaitPoll(id, "deprovision", 410)
	if n := len(b.claims()); n > 0 {
		t.Errorf("%d claims are left", n)
	}
	b.want(b.remove(id), 410)
	b.want(b.poll(id, "update"), 404)

	// A claim of the same name that someone else made is never the instance.
	foreign := f.await(t, f.claim(claim.Name, "size: 1"), ready)
	f.put(brokerXRD)
	b.awaitPlans("a", "b")
	b.want(b.provision(id, "b", order), 409, "did not create")
	b.want(b.update(id, "", `parameters: {size: 3}`), 404)
	b.want(b.bind(id, "x", "b", ""), 404)
	b.want(b.remove(id), 410)
	f.expect(t, claim, sameAs(foreign), field("spec.size", int64(1)))
}

func TestBrokerBindings(t *testing.T) {
	f := isolate(t)
	b := brokerWithPlans(f, server.Options{})
	other := f.startBroker(server.Options{})
	other.awaitPlans("a", "b")
	// together returns the sorted statuses of requests that race on two replicas.
	together := func(send func(on *brokerReplica, n int) brokerOutcome) string {
		statuses := make([]int, 4)
		var group sync.WaitGroup
		for n := range statuses {
			group.Go(func() { statuses[n] = send([]*brokerReplica{b, other}[n%2], n).status })
		}
		group.Wait()
		slices.Sort(statuses)
		return fmt.Sprint(statuses)
	}

	b.same(together(func(on *brokerReplica, _ int) brokerOutcome {
		return on.provision("i", "a", `parameters: {size: 1, state: down}`)
	}), `"[202 202 202 202]"`)
	claim := b.claimOf("i")
	f.patch(t, claim, `spec: {state: up}`)
	b.awaitPoll("i", "provision", 200, "succeeded")

	const id, app = "a/binding", `bind_resource: {app_guid: shop}`
	const credentials = `{credentials: {size: "1", password: hunter2, host: db.example.org, port: "5432"}}`
	b.want(b.send("GET", brokerPath("i", id), ""), 404)
	b.want(b.send("GET", brokerPath("i", id)+"/last_operation", ""), 404)
	b.want(b.remove("i", id), 410)
	b.want(b.remove("unknown", id), 410)
	b.want(b.bind("i", id, "", ""), 400, "plan_id")
	b.want(b.bind("i", id, "", "plan_id: nonsense"), 400, "plan_id")
	b.want(b.bind("i", id, "a", "parameters: {role: reader}"), 400, "no parameters")
	b.want(b.bind("i", id, "a", "predecessor_binding_id: x"), 400, "rotated")
	b.same(b.want(b.bind("i", id, "a", app), 201).body, credentials)
	b.same(other.want(other.bind("i", id, "a", app), 200).body, credentials)
	other.want(other.bind("i", id, "a", `bind_resource: {app_guid: another}`), 409)
	other.want(other.bind("i", id, "a", app+`, parameters: {role: reader}`), 409)
	other.want(other.send("GET", brokerPath("i", id)+"/last_operation", ""), 200, "succeeded")
	if o := f.expect(t, f.compositeOf(claim)); strings.Contains(toJSON(t, o.GetAnnotations()), "tenon.dev/order") {
		t.Errorf("the record reached the composite: %v", o.GetAnnotations())
	}

	b.same(together(func(on *brokerReplica, _ int) brokerOutcome { return on.bind("i", "same", "a", "") }), `"[200 200 200 201]"`)
	b.same(together(func(on *brokerReplica, n int) brokerOutcome { return on.bind("i", fmt.Sprint(n), "a", "") }), `"[201 201 201 201]"`)
	b.same(together(func(on *brokerReplica, n int) brokerOutcome { return on.remove("i", fmt.Sprint(n)) }), `"[200 200 200 200]"`)
	b.same(together(func(on *brokerReplica, _ int) brokerOutcome { return on.remove("i", "same") }), `"[200 410 410 410]"`)

	// A fetch gives the details as they are now.
	b.want(b.update("i", "", `parameters: {size: 2}`), 202)
	b.awaitPoll("i", "update", 200, "succeeded")
	b.want(b.send("GET", brokerPath("i", id), ""), 200, `"size":"2"`)

	// Only the claim's own Secret is ever handed out.
	f.patch(t, claim, `spec: {writeConnectionSecretToRef: {name: login}}`)
	f.await(t, claim, condition("Synced", "False"))
	b.want(b.bind("i", "thief", "a", ""), 422, "no credentials")
	b.want(b.remove("i", "thief"), 410)
	b.want(b.remove("i", id), 200)
}

func TestBrokerRefusesBadOrders(t *testing.T) {
	f := isolate(t)
	b := brokerWithPlans(f, server.Options{})
	for fields, text := range map[string]string{
		`service_id: ""`: "service_id", `plan_id: ""`: "plan_id", `organization_guid: "", space_guid: ""`: "organization_guid and space_guid",
		`service_id: x`: "service_id", `plan_id: x`: "plan_id", `parameters: [1]`: "body",
		`parameters: {}`: "spec.size: Required", `parameters: {size: big}`: "spec.size", `parameters: {size: 1, namespace: x}`: "spec.namespace",
	} {
		b.want(b.provision("i", "a", fields), 400, text)
	}
	for _, name := range []string{
		"compositionRef", "compositionSelector", "compositionRevisionRef", "compositionRevisionSelector",
		"compositionUpdatePolicy", "resourceRef",
		"resourceRefs", "claimRef", "classRef", "classSelector", "compositeDeletePolicy", "writeConnectionSecretToRef",
		"publishConnectionDetailsTo",
	} {
		b.want(b.provision("i", "a", `parameters: {size: 1, `+name+`: {name: x}}`), 400, "cannot set "+name)
	}
	b.want(b.provision("i", "a", `parameters: {size: 1}, maintenance_info: {version: 1.0.0}`), 422, "MaintenanceInfoConflict")
	b.want(b.send("PUT", brokerPath("i"), "{"), 400, "body")
	b.want(b.send("PUT", brokerPath("i"), strings.Repeat(" ", 128<<10+1)), 413)
	b.want(b.provision(strings.Repeat("x", 1025), "a", `parameters: {size: 1}`), 400, "1024")
	b.want(b.provision("\xff", "a", `parameters: {size: 1}`), 400, "UTF-8")
	if n := len(b.claims()); n > 0 {
		t.Errorf("refused requests made %d claims", n)
	}

	// An ID is one instance, whatever the service.
	b.want(b.provision("i", "a", `parameters: {size: 1}, vendor_extension: true`), 202)
	b.want(b.provision("i", "a", `parameters: {size: 1}, service_id: another`), 409)
	b.want(b.send("DELETE", brokerPath("i")+"?accepts_incomplete=true&plan_id=any&service_id=another", ""),
		400, "service_id")
}

func TestBrokerGivesUpWithTheCause(t *testing.T) {
	f := isolate(t)
	b := brokerWithPlans(f, server.Options{Timeout: time.Second})
	b.want(b.provision("slow", "a", `parameters: {size: 1, state: down}`), 202)
	r := b.awaitPoll("slow", "provision", 200, `"failed"`, "Not ready after 1s", "settings")
	if _, has := r.body["instance_usable"]; has {
		t.Errorf("a provision has no instance_usable: %s", r.text)
	}
	// The platform cleans up, and the provision is halted.
	b.want(b.remove("slow"), 202)
	b.awaitPoll("slow", "deprovision", 410)

	b.provisioned("i", "a", `parameters: {size: 1}`)
	b.want(b.update("i", "", `parameters: {state: down}`), 202)
	b.awaitPoll("i", "update", 200, `"failed"`, `"instance_usable":false`, `"update_repeatable":true`)
	b.want(b.send("GET", brokerPath("i"), ""), 200)
	b.want(b.update("i", "", `parameters: {state: down}`), 202)
}

func TestBrokerCatalog(t *testing.T) {
	f := isolate(t)
	b := brokerWithPlans(f, server.Options{})
	composition := ref{APIVersion: "apiextensions.crossplane.io/v1", Kind: "Composition", Name: f.ns + "-c"}
	f.put(`{apiVersion: apiextensions.crossplane.io/v1, kind: Composition, metadata: {name: NS-c, annotations: {tenon.dev/description: Sealed.}},
		spec: {compositeTypeRef: {apiVersion: GROUP/v1, kind: XWidget}, resources: [{name: x, base: {apiVersion: v1, kind: ConfigMap, metadata: {namespace: NS}}, readinessChecks: [{type: None}]}]}}`)
	service := b.awaitPlans("a", "b", "c")
	plans := object.Slice(service, "plans")
	for name, want := range map[string]string{
		"description": "A widget.", "tags": "[a, b]", "bindable": "true", "instances_retrievable": "true",
		"bindings_retrievable": "true",
	} {
		b.same(service[name], want)
	}
	for name, want := range map[string]string{
		"description": "Sealed.", "bindable": "false", "plan_updateable": "false", "maximum_polling_duration": "3600",
	} {
		b.same(plans[2].(map[string]any)[name], want)
	}
	b.same(object.Value(plans[0].(map[string]any), "schemas", "service_instance", "create", "parameters"), `{
		$schema: "http://json-schema.org/draft-04/schema#", type: object, additionalProperties: false,
		required: [size], properties: {
		size: {type: integer, description: How big., minimum: 1}, state: {type: string, default: up}, tuning: {type: object, additionalProperties: {type: string}}}}`)
	b.provisioned("sealed", "c", `parameters: {size: 1}`)
	b.want(b.bind("sealed", "x", "c", ""), 422, "writeConnectionSecretsToNamespace")

	second := f.startBroker(server.Options{ID: "another cluster"})
	if second.awaitPlans("a", "b", "c"); second.serviceID == b.serviceID || second.plans["a"] == b.plans["a"] {
		t.Error("two brokers have the same IDs")
	}
	second.stop()

	f.delete(t, composition)
	b.awaitPlans("a", "b")

	// Two XRDs that want one name are both listed, under their own.
	f.put(strings.NewReplacer("idget", "adget").Replace(brokerXRD))
	f.put(`{apiVersion: apiextensions.crossplane.io/v1, kind: Composition, metadata: {name: NS-other},
		spec: {compositeTypeRef: {apiVersion: GROUP/v1, kind: XWadget}, resources: [{name: x, base: {apiVersion: v1, kind: ConfigMap}}]}}`)
	eventually(t, func() error {
		return b.send("GET", "/v2/catalog", "").is(200, `"name":"xwidgets.`+f.group, `"name":"xwadgets.`+f.group)
	})
}
