package e2e

import (
	"strings"
	"testing"
)

// classXRD offers classes of Widget, with defaults, a required field and rules.
var classXRD = strings.Replace(widgetXRD, "spec: {type: object, x-kubernetes-preserve-unknown-fields: true}", `spec:
            type: object
            required: [region]
            x-kubernetes-validations: [{rule: "self.min <= self.max", message: min is above max}]
            properties:
              region: {type: string, x-kubernetes-validations: [{rule: self == oldSelf}]}
              size: {type: string, enum: [s, m, l, xl, xxl], default: s}
              min: {type: integer, default: 1}
              max: {type: integer, default: 5}
              tags: {type: object, additionalProperties: {type: string}}`, 1) + "  offerClasses: true\n"

// withClasses gives a fixture classXRD, and Compositions -a and -b, each with a
// composite class of the same name.
func withClasses(t *testing.T) *fixture {
	t.Helper()
	f := isolate(t)
	f.await(t, f.put(classXRD), condition("Offered", "True"))
	for _, name := range []string{"a", "b"} {
		f.compose("-"+name, "which: "+name, inResources(configMap(name, "", sizePatch)))
		f.compositeClass(name, name, "")
	}
	return f
}

func (f *fixture) compositeClass(name, composition, spec string) ref {
	f.t.Helper()
	if !strings.Contains(spec, "defaults") {
		spec = "defaults: {region: north}, " + spec
	}
	return f.put(`{apiVersion: GROUP/v1, kind: XWidgetClass, metadata: {name: ` + name + `}, spec: {compositionRef: {name: NS-` + composition + `}, ` + spec + `}}`)
}

// asDefault is the labels of a namespace's default class.
const asDefault = `default: "true"`

func (f *fixture) claimClass(name, labels, target, spec string) ref {
	f.t.Helper()
	return f.put(`{apiVersion: GROUP/v1, kind: WidgetClass, metadata: {name: ` + name + `, namespace: NS, labels: {` + labels + `}}, spec: {compositeClassRef: {name: ` + target + `}, ` + spec + `}}`)
}

// awaitClass waits for a claim to be ready through a class and a Composition, and
// returns its composite.
func (f *fixture) awaitClass(claim ref, class, composition string) ref {
	f.t.Helper()
	f.await(f.t, claim, ready, field("spec.classRef.name", class))
	xr := f.compositeOf(claim)
	f.await(f.t, xr, ready, f.composedBy(composition), field("metadata.labels[tenon.dev/claim-class]", class))
	return xr
}

func (f *fixture) composedBy(composition string) check {
	return field("spec.compositionRef.name", f.ns+"-"+composition)
}

// awaitUnbound waits for a claim to say why it has no composite.
func (f *fixture) awaitUnbound(claim ref, texts ...string) {
	f.t.Helper()
	f.await(f.t, claim, condition("Ready", "False", texts...), condition("Synced", "False", texts...))
	for _, xr := range f.list(f.t, f.own("XWidget", ""), "") {
		if field("spec.claimRef.name", claim.Name)(&xr) == nil {
			f.t.Fatalf("%s is bound to %s", claim, xr.GetName())
		}
	}
}
