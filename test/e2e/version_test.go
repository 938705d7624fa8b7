package e2e

import "strings"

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
	return "  - {name: " + name + ", " + how + ", schema: {openAPIV3Schema: " + strings.ReplaceAll(schema, "\n", "") + "}}\n"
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
