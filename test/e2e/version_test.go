package e2e

import (
	"strings"
	"testing"
)

// sizeOnly is the schema of a version with one field in each of spec and status.
const sizeOnly = `{type: object, properties: {
  spec: {type: object, properties: {size: {type: string}}}, status: {type: object, properties: {size: {type: string}}}}}`

// The ways in which an XRD has a version.
const (
	referenceableVersion = "served: true, referenceable: true"
	servedVersion        = "served: true, referenceable: false"
	unservedVersion      = "served: false, referenceable: false"
)

func xrdVersion(name, how, schema string) string {
	return "  - {name: " + name + ", " + how + ", schema: {openAPIV3Schema: " +
		strings.ReplaceAll(schema, "\n", "") + "}}\n"
}

// versionedXRD is widgetXRD with these versions.
func versionedXRD(versions ...string) string {
	head, _, _ := strings.Cut(widgetXRD, "  - name: v1")
	return head + strings.Join(versions, "")
}

const offeringClasses = "  offerClasses: true\n"

func (f *fixture) atVersion(r ref, version string) ref {
	r.APIVersion = f.group + "/" + version
	return r
}

// statusByTemplate writes the composite's status in a document that names v1.
var statusByTemplate = pipelineOf(`
- step: render
  functionRef: {name: function-go-templating}
  input:
    apiVersion: gotemplating.fn.crossplane.io/v1beta1
    kind: GoTemplate
    source: Inline
    inline:
      template: |
        apiVersion: GROUP/v1
        kind: XWidget
        status: {size: {{ .observed.composite.resource.spec.size | quote }}}
`)

func TestCompositionsOutliveTheVersionThatTheyName(t *testing.T) {
	f := isolate(t)
	xrd := f.put(versionedXRD(xrdVersion("v1", referenceableVersion, sizeOnly)))
	f.compose("", "", statusByTemplate)
	// A parent reads a claim and composes a composite, both at v1.
	parentXRD := func(versions ...string) string {
		return strings.NewReplacer("Widget", "Rack", "widget", "rack").Replace(versionedXRD(versions...))
	}
	f.put(parentXRD(xrdVersion("v1", referenceableVersion, sizeOnly)))
	rack := f.put(`
apiVersion: apiextensions.crossplane.io/v1
kind: Composition
metadata: {name: NS-rack}
spec:
  compositeTypeRef: {apiVersion: GROUP/v1, kind: XRack}
` + indent(pipelineOf(`
- step: graph
  functionRef: {name: function-graph}
  input:
    apiVersion: tenon.dev/v1alpha1
    kind: Graph
    resources:
    - id: other
      externalRef: {apiVersion: GROUP/v1, kind: Widget, metadata: {name: old, namespace: NS}}
    - id: widget
      template: {apiVersion: GROUP/v1, kind: XWidget, spec: {size: "${other.spec.size}"}}
    status: {size: "${widget.status.size}"}
`), 2))
	parent := f.put(`{apiVersion: GROUP/v1, kind: XRack, metadata: {name: top}, spec: {}}`)
	claim := f.claim("old", "size: s")
	f.await(t, claim, ready)
	f.await(t, parent, ready, field("status.size", "s"))
	nested := f.expect(t, f.child(parent, "widget"))

	second := xrdVersion("v2", referenceableVersion, sizeOnly)
	for _, step := range []struct{ size, first string }{
		{"served", xrdVersion("v1", servedVersion, sizeOnly)},
		{"unserved", xrdVersion("v1", unservedVersion, sizeOnly)},
		{"removed", ""},
	} {
		edit := versionedXRD(step.first, second)
		if step.first != "" {
			for _, g := range f.planOf(1, edit).Groups {
				if g.Action == "Fail" || g.Action == "Delete" || g.Action == "Create" {
					t.Errorf("the plan for a version that is %s has %+v", step.size, g)
				}
			}
		}
		f.put(edit)
		if step.first == "" {
			f.allowBreaking(f.await(t, xrd, established("False", "stored version v1 is removed")))
		}
		f.await(t, xrd, serving)

		resized := "spec: {size: " + step.size + "}"
		f.patch(t, f.atVersion(claim, "v2"), resized)
		fresh := f.put(`{apiVersion: GROUP/v2, kind: Widget, metadata: {name: ` + step.size + `, namespace: NS}, ` + resized + `}`)
		for _, r := range []ref{f.atVersion(claim, "v2"), fresh, parent} {
			f.await(t, r, ready, field("status.size", step.size))
		}
		f.expect(t, f.atVersion(refTo(nested), "v2"), sameAs(nested))
	}
	f.await(t, rack, condition("Valid", "True"))
}
