package e2e

import (
	"testing"

	"github.com/tenon-dev/tenon/internal/catalog/osb/server"
	"github.com/tenon-dev/tenon/internal/core/object"
)

func brokerClass(f *fixture, suffix, spec string) {
	f.t.Helper()
	f.put(`{apiVersion: GROUP/v1, kind: XWidgetClass, metadata: {name: NS-` + suffix + `}, spec: {` + spec + `}}`)
}

func TestBrokerServesClasses(t *testing.T) {
	f := isolate(t)
	f.put(brokerXRD + "  offerClasses: true\n")
	f.compose("-a", "", brokerResources)
	f.compose("-b", "", brokerResources)
	f.compose("-reserved", "", brokerResources)
	brokerClass(f, "private", `compositionRef: {name: NS-reserved}, namespaceSelector: {matchLabels: {tier: gold}}`)
	b := f.startBroker(server.Options{})
	b.awaitPlans("a", "b")
	b.want(b.provision("i", "a", ""), 400, "spec.size")

	brokerClass(f, "small", `compositionRef: {name: NS-a}, description: Small., overrides: {size: 1}`)
	brokerClass(f, "large", `compositionRef: {name: NS-a}, defaults: {size: 8}`)
	brokerClass(f, "other", `compositionRef: {name: NS-b}`)
	var summary []any
	for _, p := range object.Slice(b.awaitPlans("large", "other", "small"), "plans") {
		p := p.(map[string]any)
		summary = append(summary,
			[]any{p["plan_updateable"], object.Value(p, "schemas", "service_instance", "create", "parameters", "required")})
	}
	b.same(summary, `[[true, null], [false, [size]], [true, null]]`)

	b.want(b.provision("i", "other", ""), 400, "spec.size")
	claim := b.provisioned("i", "small", "")
	b.want(b.bind("i", "x", "small", ""), 201, `"size":"1"`)
	b.want(b.update("i", "other", `parameters: {size: 2}`), 422, "lose its data")
	b.want(b.update("i", "large", ""), 202)
	b.awaitPoll("i", "update", 200, "succeeded")
	b.want(b.send("GET", brokerPath("i", "x"), ""), 200, `"size":"8"`)
	b.want(b.send("GET", brokerPath("i"), ""), 200, b.plans["large"])
	f.expect(t, claim, field("spec.size", nil))

	f.patch(t, ref{APIVersion: "v1", Kind: "Namespace", Name: f.ns}, `metadata: {labels: {tier: gold}}`)
	b.awaitPlans("large", "other", "private", "small")
	// A class of the broker's name that leads elsewhere is neither used nor changed.
	taken := f.put(`{apiVersion: GROUP/v1, kind: WidgetClass, metadata: {name: osb-NS-private, namespace: NS}, spec: {compositeClassRef: {name: NS-small}}}`)
	b.want(b.provision("j", "private", `parameters: {size: 1}`), 422, "leads elsewhere")
	f.expect(t, taken, field("spec.compositeClassRef.name", f.ns+"-small"))
}
