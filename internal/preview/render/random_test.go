package render

import (
	"strings"
	"testing"
)

func TestRulesDoNotJudgeTheRandomPlaceholder(t *testing.T) {
	const fields = `{type: object, x-kubernetes-validations: [{rule: "!has(self.ruled) || size(self.ruled) == 20"}], properties: {
  id: {type: string, format: uuid}, word: {type: string, pattern: "^[a-zA-Z]+$"}, short: {type: string, maxLength: 4},
  long: {type: string, minLength: 16}, ruled: {type: string}, count: {type: integer}, choice: {type: string, enum: [a, b]},
  set: {type: array, x-kubernetes-list-type: set, items: {type: string}},
  byName: {type: object, additionalProperties: {type: string, format: uuid}}}}`
	const crd = `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: parts.cloud.example.org}, spec: {
  group: cloud.example.org, scope: Cluster, names: {kind: Part, plural: parts},
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, properties: {spec: ` + fields + `}}}}]}}`
	const named = `annotations: { {{ setResourceNameAnnotation "a" }} }`
	part := func(spec string) string {
		return `{apiVersion: cloud.example.org/v1, kind: Part, metadata: {` + named + `}, spec: {` + spec + `}}`
	}
	configMap := func(metadata, rest string) string {
		return `{apiVersion: v1, kind: ConfigMap, metadata: {namespace: team, ` + named + `, ` + metadata + `}, ` + rest + `}`
	}
	definition := strings.Replace(xrdYAML("Widget", ""), "id: {type: string}", "id: {type: string, format: uuid}", 1)
	for text, want := range map[string]string{
		part(`id: {{ uuidv4 }}, byName: {a.b/c: {{ uuidv4 }} }`):                        "",
		part(`word: x{{ randAlpha 9 }}, short: x{{ randAlpha 3 }}, long: {{ uuidv4 }}`): "",
		part(`ruled: {{ randAlpha 20 }}`):                                               "",
		part(`set: [{{ uuidv4 }}, {{ uuidv4 }}]`):                                       "",
		part(`id: {{ uuidv4 }}, word: "1"`):                                             "spec.word",
		part(`id: {{ uuidv4 }}, choice: c`):                                             "spec.choice",
		part(`count: {{ uuidv4 }}`):                                                     "must be of type integer",
		part(`ruled: fixed`):                                                            "failed rule",
		configMap(`labels: {a: {{ uuidv4 }} }`, ""):                                     "",
		configMap(`labels: {a: {{ uuidv4 }}, b: "-"}`, ""):                              "metadata.labels",
		configMap("", `binaryData: {a: {{ uuidv4 | b64enc }} }`):                        "",
		`{apiVersion: example.org/v1, kind: XWidget, status: {id: {{ uuidv4 }} }}`:      "",
		`{apiVersion: example.org/v1, kind: XWidget, status: {id: fixed}}`:              "must be of type uuid",
	} {
		t.Run(text, func(t *testing.T) {
			_, err := newRenderer(t, Options{Repeatable: true}, definition, crd,
				composition("Widget", "widget", template(text))).Render(t.Context(), widget(t, ""))
			expectError(t, err, want)
		})
	}
}
