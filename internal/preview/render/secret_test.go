package render

import (
	"strings"
	"testing"

	"github.com/tenon-dev/tenon/internal/core/connection"
	"github.com/tenon-dev/tenon/internal/core/object"
)

func TestASecretInTheWay(t *testing.T) {
	const ours = `type: ` + connection.SecretType
	controlled := func(name, uid string) string {
		return `ownerReferences: [{apiVersion: example.org/v1, kind: Widget, name: ` + name + `, uid: "` + uid + `", controller: true}]`
	}
	r := newRenderer(t, Options{}, xrdYAML("Widget", ""),
		composition("Widget", "widget", "writeConnectionSecretsToNamespace: system, "+resources(part("a"))))
	for name, tc := range map[string]struct{ uid, metadata, rest, want string }{
		"of another type":       {want: "Secret team/s exists and is not a connection Secret"},
		"nobody's":              {rest: ours},
		"another's":             {metadata: controlled("other", "2"), rest: ours, want: "belongs to another object"},
		"published for another": {metadata: `annotations: {` + object.AnnotationPublishedFor + `: other}`, rest: ours, want: "belongs to another object"},
		"its own":               {uid: "1", metadata: controlled("w", "1")},
		"its own by name":       {metadata: controlled("w", "1"), rest: ours},
		"a namesake's":          {uid: "2", metadata: controlled("w", "1"), rest: ours, want: "belongs to another object"},
	} {
		t.Run(name, func(t *testing.T) {
			in := widget(t, "writeConnectionSecretToRef: {name: s}")
			object.Set(in.Object, tc.uid, "metadata", "uid")
			in.AssumeReady = true
			in.Objects = []Object{parseObject(t, `{apiVersion: v1, kind: Secret, metadata: {name: s, namespace: team, `+tc.metadata+`}, `+tc.rest+`}`)}
			c, err := r.Render(t.Context(), in)
			expectError(t, err, tc.want)
			if ready := object.ConditionOf(c.Claim, object.TypeReady); len(c.Resources) != 1 ||
				(ready.Status == object.True) != (tc.want == "") {
				t.Errorf("%d resources, and the claim has %+v", len(c.Resources), ready)
			}
		})
	}
}

func TestNestedCompositesThatNameOneSecret(t *testing.T) {
	render := func(in Input, names ...string) (*Composite, error) {
		var gears []string
		for _, name := range names {
			gears = append(gears, `{name: `+name+`, base: {apiVersion: example.org/v1, kind: XGear, spec: {writeConnectionSecretToRef: {name: s, namespace: system}}}}`)
		}
		return newRenderer(t, Options{}, xrdYAML("Widget", ""), xrdYAML("Gear", ""),
			composition("Widget", "widget", resources(gears...)),
			composition("Gear", "gear", resources(part("cog")))).Render(t.Context(), in)
	}
	c, err := render(widget(t, ""), "a", "b")
	expectError(t, err, "in b: Secret system/s exists and belongs to another object")

	// One that takes the other's place gets the Secret when the other has gone.
	in, former := widget(t, ""), byPath(c)["a"].Object
	secret := secretOf(object.KeyOf(parseObject(t, `metadata: {name: s, namespace: system}`)), nil)
	object.Set(secret, []any{object.ControllerRef(object.AsComposite(former).Unstructured)}, "metadata", "ownerReferences")
	in.Observed, in.Objects = map[string]Object{"a": former}, []Object{secret}
	_, err = render(in, "b")
	must(t, err)
}

func TestReasonsHoldNoSecret(t *testing.T) {
	const login = `{apiVersion: v1, kind: Secret, metadata: {name: login, namespace: team}, stringData: {key: hunter22}}`
	for name, spec := range map[string]string{
		"withheld": `mode: Pipeline, pipeline: [{step: s, functionRef: {name: function-graph}, input: {apiVersion: tenon.dev/v1alpha1, kind: Graph, resources: [
  {id: login, externalRef: {apiVersion: v1, kind: Secret, metadata: {name: login, namespace: team}}},
  {id: a, externalRef: {apiVersion: v1, kind: ConfigMap, metadata: {name: "${login.data.key}", namespace: team}}}]}}]`,
		"skipped": resources(`{name: own, base: `+strings.Replace(login, "login", "own", 1)+`}`, part("a", `{fromFieldPath: "metadata.labels[hunter22]", toFieldPath: spec.zone}`)),
	} {
		t.Run(name, func(t *testing.T) {
			c := mustRender(t, newRenderer(t, Options{Explain: true}, xrdYAML("Widget", ""),
				composition("Widget", "widget", spec), login), widget(t, ""))
			reasons := c.Withheld["a"]
			for _, skip := range c.Explanation.Skipped {
				reasons += skip.Reason
			}
			if !strings.Contains(reasons, "[redacted]") {
				t.Errorf("the reasons are %q", reasons)
			}
		})
	}
}

func TestARefusedSourceHoldsOtherUpdates(t *testing.T) {
	const server = `{name: server, base: {apiVersion: cloud.example.org/v1, kind: Part, spec: {writeConnectionSecretToRef: {name: s, namespace: system}}},
  connectionDetails: [{name: pw, type: FromConnectionSecretKey, fromConnectionSecretKey: pw}]}`
	r := newRenderer(t, Options{}, xrdYAML("Widget", ""), composition("Widget", "widget", resources(server, part("user"))))
	in := widget(t, "")
	in.Objects = []Object{parseObject(t, `{apiVersion: v1, kind: Secret, metadata: {name: s, namespace: system}}`)}
	c, err := r.Render(t.Context(), in)
	expectError(t, err, "is not a connection Secret")
	must(t, byPath(c)["server"].Err)
	expectError(t, byPath(c)["user"].Err, "it is not updated")
}

func TestAComposedSecretMayHaveTheNameOfTheClaims(t *testing.T) {
	r := newRenderer(t, Options{}, xrdYAML("Widget", ""), composition("Widget", "widget", resources(
		`{name: own, base: {apiVersion: v1, kind: Secret, metadata: {name: s, namespace: team}}, readinessChecks: [{type: None}],
  connectionDetails: [{name: a, type: FromValue, value: b}]}`)))
	c := mustRender(t, r, widget(t, "writeConnectionSecretToRef: {name: s}"))
	if ready := object.ConditionOf(c.Claim, object.TypeReady); ready.Status != object.True {
		t.Errorf("the claim has %+v", ready)
	}
}
