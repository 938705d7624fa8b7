package scaffold

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/tenon-dev/tenon/internal/authoring/layout"
)

func importOne(t *testing.T, text string, n Names) (xrd []byte, notes string) {
	t.Helper()
	all, err := Import(parse(t, []byte(text)), n)
	must(t, err)
	if len(all) != 1 {
		t.Fatalf("got %d XRDs", len(all))
	}
	m, err := layout.Definition(all[0].XRD, all[0].Order)
	must(t, err)
	return m.YAML, strings.Join(all[0].Notes, "\n")
}

const queueCRD = `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: queuen.example.org}
spec:
  group: example.org
  scope: Namespaced
  names: {kind: Queue, plural: queuen, shortNames: [q]}
  versions:
  - {name: v1beta1, served: true, storage: false, deprecated: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}
  - name: v1
    served: true
    storage: true
    additionalPrinterColumns: [{name: Size, type: integer, jsonPath: .spec.size}]
    schema:
      openAPIV3Schema:
        type: object
        properties:
          kind: {type: string}
          metadata: {type: object}
          spec:
            type: object
            x-kubernetes-validations: [{rule: self.size > 0}]
            properties: {size: {type: integer, default: 3}, "on": {type: boolean}}
          status:
            type: object
            required: [conditions, phase]
            properties: {conditions: {type: string}, phase: {type: string}}
`

func TestImportCRD(t *testing.T) {
	xrd, notes := importOne(t, queueCRD, Names{})
	const want = `apiVersion: apiextensions.crossplane.io/v1
kind: CompositeResourceDefinition
metadata:
  name: xqueuen.example.org
spec:
  group: example.org
  names:
    kind: XQueue
    plural: xqueuen
  claimNames:
    kind: Queue
    plural: queuen
    shortNames:
    - q
  versions:
  - name: v1beta1
    served: true
    referenceable: false
    deprecated: true
    schema:
      openAPIV3Schema:
        type: object
        x-kubernetes-preserve-unknown-fields: true
        properties:
          spec:
            type: object
            x-kubernetes-preserve-unknown-fields: true
          status:
            type: object
            x-kubernetes-preserve-unknown-fields: true
  - name: v1
    served: true
    referenceable: true
    additionalPrinterColumns:
    - name: Size
      type: integer
      jsonPath: .spec.size
    schema:
      openAPIV3Schema:
        type: object
        properties:
          spec:
            type: object
            x-kubernetes-validations:
            - rule: self.size > 0
            properties:
              size:
                type: integer
                default: 3
              "on":
                type: boolean
          status:
            type: object
            properties:
              phase:
                type: string
`
	if diff := cmp.Diff(want, string(xrd)); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
	for _, note := range []string{"status.conditions is left out", "no longer required", "only one of them"} {
		if !strings.Contains(notes, note) {
			t.Errorf("the notes lack %q:\n%s", note, notes)
		}
	}
}

func TestImportedObjectsAreAcceptedWithoutLoss(t *testing.T) {
	const objects = `
apiVersion: example.org/v1
kind: App
metadata: {name: a}
spec:
  password: hunter2
  ratio: 1
  port: 80
  mixed: [1, {a: b}, [true], null]
  nothing: null
  empty: {}
  none: []
  labels: {team: a}
  hosts: {a.example.org: {weight: 1}, b.example.org: {backup: true}}
  users: [{name: a}, {admin: true}]
  compositionRef: {name: x}
---
{apiVersion: example.org/v1, kind: App, metadata: {name: b}, spec: {ratio: 0.5, port: http, labels: {other: b}}, status: {url: u}}
`
	xrd, _ := importOne(t, objects, Names{})
	expectAccepted(t, xrd, parse(t, []byte(objects))...)
	flat := strings.Join(strings.Fields(string(xrd)), " ")
	for _, want := range []string{
		"password: type: string ratio: type: number port: x-kubernetes-int-or-string: true",
		"labels: type: object additionalProperties: type: string",
		"users: type: array items: type: object properties: name: type: string admin: type: boolean",
		"status: type: object properties: url:",
	} {
		if !strings.Contains(flat, want) {
			t.Errorf("%q is not in\n%s", want, xrd)
		}
	}
	if strings.Contains(flat, "hunter2") || strings.Contains(flat, "compositionRef") {
		t.Errorf("a value or a machinery field was copied:\n%s", xrd)
	}
}

func TestImportMovesFieldsUnderSpec(t *testing.T) {
	xrd, notes := importOne(t, `{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {a: b}}`, Names{Kind: "Setting", Group: "example.org", Scope: "Namespaced"})
	expectAccepted(t, xrd, parse(t, []byte(`{apiVersion: example.org/v1, kind: Setting, metadata: {name: a}, spec: {data: {a: b}}}`))...)
	if !strings.Contains(notes, "data becomes spec.data") {
		t.Errorf("the notes are %q", notes)
	}
}

func TestImportKeepsAnUnconventionalKind(t *testing.T) {
	const object = `{apiVersion: example.org/v1, kind: vpcSubnet, metadata: {name: a}, spec: {}}`
	xrd, _ := importOne(t, object, Names{})
	expectAccepted(t, xrd, parse(t, []byte(object))...)
}

func TestImportMistakes(t *testing.T) {
	for text, want := range map[string]string{
		"": "nothing to import",
		`{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}`:                                               "test:1: ConfigMap a: the API needs a group",
		`{apiVersion: a.org/v1, kind: A, metadata: {name: a}, spec: 1}`:                                        "spec must be an object",
		`{apiVersion: a.org/v1, kind: A, metadata: {name: a}, spec: {b: 1}, b: 2}`:                             "rename one",
		`{apiVersion: apiextensions.crossplane.io/v1, kind: CompositeResourceDefinition, metadata: {name: a}}`: "an XRD already",
		strings.Replace(queueCRD, "k8s.io/v1", "k8s.io/v1beta1",
			1): "convert the CRD",
		strings.Replace(queueCRD, "type: boolean", "type: bool",
			1): "properties[on].type",
	} {
		if _, err := Import(parse(t, []byte(text)), Names{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
