package render

import (
	"strings"
	"testing"

	"github.com/tenon-dev/tenon/internal/core/connection"
	"github.com/tenon-dev/tenon/internal/core/object"
)

// withPassword is a Composition whose template has a Secret's value in $password.
func withPassword(text string) string {
	spec := template(`{{- $password := .credentials.login.credentialData.data.password | b64dec }}` + "\n" + text)
	const credentials = `credentials: [{name: login, source: Secret, secretRef: {namespace: system, name: login}}], `
	return composition("Widget", "widget", strings.Replace(spec, "input:", credentials+"input:", 1))
}

func TestMessagesOfARenderHoldNothingMadeFromASecret(t *testing.T) {
	const (
		login = `{apiVersion: v1, kind: Secret, metadata: {name: login, namespace: system}, stringData: {password: 'marzipan/Kv9x"'}}`
		named = `annotations: {gotemplating.fn.crossplane.io/composition-resource-name: a}`
	)
	for name, tc := range map[string]struct{ template, want string }{
		"a refused field": {
			`{apiVersion: example.org/v1, kind: XGear, metadata: {` + named + `}, spec: {size: {{ urlquery $password }} }}`,
			`spec.size: Unsupported value: [redacted]: supported values: "small", "large"`,
		},
		"a refused name": {
			`{apiVersion: v1, kind: ConfigMap, metadata: {name: {{ b32enc $password }}, namespace: team, ` + named + `}}`,
			"metadata.name: Invalid value: [redacted]",
		},
		"a refused key": {
			`{apiVersion: v1, kind: ConfigMap, metadata: {namespace: team, ` + named + `}, data: { {{ urlquery $password }}: x}}`,
			"Invalid value: [redacted]",
		},
		"fail": {
			`{{ fail (printf "%s is too weak for a %s widget" (trunc 5 $password) .observed.composite.resource.spec.size) }}`,
			"[redacted] is too weak for a small widget",
		},
		"a function's error": {`{{ genSelfSignedCert "a" (list (urlquery $password)) nil 1 }}`, "error parsing ip: [redacted]"},
		"an unknown kind": {
			`{apiVersion: meta.gotemplating.fn.crossplane.io/v1alpha1, kind: {{ b32enc $password }} }`,
			"kind [redacted] is unknown",
		},
		"a condition": {
			`{apiVersion: meta.gotemplating.fn.crossplane.io/v1alpha1, kind: ClaimConditions, conditions: [
  {type: Login, status: "False", reason: Weak, target: CompositeAndClaim, message: "cannot use {{ b32enc $password }} here"}]}`,
			"cannot use [redacted] here",
		},
	} {
		t.Run(name, func(t *testing.T) {
			c, err := newRenderer(t, Options{}, xrdYAML("Widget", ""), xrdYAML("Gear", ""), login,
				withPassword(tc.template)).Render(t.Context(), widget(t, ""))
			var said []string
			if err != nil {
				said = append(said, err.Error())
			}
			for _, condition := range append(object.ConditionsOf(c.Claim), object.ConditionsOf(c.Object)...) {
				said = append(said, condition.Message)
			}
			text := strings.Join(said, "\n")
			if !strings.Contains(text, tc.want) || strings.Contains(text, "marzi") || strings.Contains(text, "NVQXE6TJ") {
				t.Errorf("want %q and no form of the password, got:\n%s", tc.want, text)
			}
		})
	}
}

func TestRenderReadsOnlyASecretThatTheEngineWould(t *testing.T) {
	r := newRenderer(t, Options{}, xrdYAML("Widget", ""), composition("Widget", "widget", resources(`{name: a,
  patches: [{fromFieldPath: spec.zone, toFieldPath: metadata.name}],
  base: {apiVersion: cloud.example.org/v1, kind: Part, spec: {writeConnectionSecretToRef: {name: s, namespace: system}}},
  connectionDetails: [{fromConnectionSecretKey: key}]}`)))
	owned := func(name string) string {
		return `ownerReferences: [{apiVersion: cloud.example.org/v1, kind: Part, name: ` + name + `, controller: true}]`
	}
	for name, tc := range map[string]struct{ metadata, rest, want string }{
		"an ordinary one":     {want: "is not a connection Secret"},
		"a connection Secret": {rest: "type: " + connection.SecretType},
		"the resource's own":  {metadata: owned("a")},
		"that of another owner": {
			metadata: owned("b"), rest: "type: " + connection.SecretType, want: "belongs to another object",
		},
	} {
		t.Run(name, func(t *testing.T) {
			in := widget(t, "zone: a")
			in.Objects = []Object{parseObject(t, `{apiVersion: v1, kind: Secret, stringData: {key: x},
  metadata: {name: s, namespace: system, `+tc.metadata+`}, `+tc.rest+`}`)}
			c, err := r.Render(t.Context(), in)
			expectError(t, err, tc.want)
			if read := len(c.ConnectionDetails) > 0; read != (tc.want == "") {
				t.Errorf("the connection details are %q", c.ConnectionDetails)
			}
		})
	}
}

func TestRenderBindsOnlyACompositeThatTheEngineWould(t *testing.T) {
	r := newRenderer(t, Options{}, xrdYAML("Widget", ""), composition("Widget", "widget", resources(part("a"))))
	for offer, want := range map[string]string{"": "not offered", "other": "not offered", "team": ""} {
		in := widget(t, "resourceRef: {apiVersion: example.org/v1, kind: XWidget, name: spare}")
		object.Set(in.Object, "victim", "metadata", "labels", object.LabelComposite)
		in.Objects = []Object{parseObject(t, `{apiVersion: example.org/v1, kind: XWidget, spec: {},
  metadata: {name: spare, annotations: {tenon.dev/offered-to: "`+offer+`"}}}`)}
		c, err := r.Render(t.Context(), in)
		if expectError(t, err, want); err == nil {
			expectField(t, c.Resources[0].Intent, "metadata.labels[crossplane.io/composite]", "spare")
		}
	}
}
