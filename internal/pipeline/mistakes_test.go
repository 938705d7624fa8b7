package pipeline

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/runtime"

	v1 "github.com/tenon-dev/tenon/apis/apiextensions/v1"
	"github.com/tenon-dev/tenon/internal/pipeline/step"
)

func oneStep(function, input string) string {
	return `pipeline: [{step: a, functionRef: {name: function-` + function + `}, input: {` + input + `}}]`
}

// expectMistake wants exactly one error, which starts as want does; or none, if want is empty.
func expectMistake(t *testing.T, spec *v1.CompositionSpec, want string) {
	t.Helper()
	_, err := Compile(spec, nil)
	var failure *CompileError
	switch {
	case want == "" && err == nil:
	case !errors.As(err, &failure) || len(failure.Problems) != 1 || want == "" ||
		!strings.HasPrefix(strings.TrimPrefix(err.Error(), "spec.pipeline[0].input."), want):
		t.Errorf("got %v, want %q", err, want)
	}
}

func TestUnknownFieldOfAnInputIsAnError(t *testing.T) {
	const (
		resources = `resources: [{name: a, ` + configMap
		inline    = `source: Inline, inline: {template: "#"}`
	)
	for _, tc := range []struct{ function, input, want string }{
		{"patch-and-transform", resources + `, patchs: []}]`, `resources[0].patchs: is unknown: did you mean "patches"?`},
		{"patch-and-transform", resources + `, Patches: []}]`, `resources[0].Patches: is unknown: did you mean "patches"?`},
		{"patch-and-transform", resources + `, patches: [{fromFieldPath: a, policy: {fromFeildPath: Required}}]}]`,
			`resources[0].patches[0].policy.fromFeildPath: is unknown: did you mean "fromFieldPath"?`},
		{"patch-and-transform", resources + `}], metadata: {patchSets: []}`, `metadata.patchSets: is unknown`},
		{"patch-and-transform", resources + `}], metadata: {name: a, labels: {a: b}, creationTimestamp: null}`, ""},
		{"environment-configs", `spec: {environmentConfig: []}`, `spec.environmentConfig: is unknown: did you mean "environmentConfigs"?`},
		{"environment-configs", `environmentConfigs: []`, `environmentConfigs: is unknown here: move it under spec`},
		{"environment-configs", `spec: {defaultData: {anything: {goes: here}}}`, ""},
		{"extra-resources", `spec: {context: {kye: a}}`, `spec.context.kye: is unknown: did you mean "key"?`},
		{"go-templating", inline + `, option: []`, `option: is unknown: did you mean "options"?`},
		{"go-templating", inline + `, fileSystem: {dirpath: a}`, `fileSystem.dirpath: is unknown: did you mean "dirPath"?`},
		{"sequencer", `rules: [{order: [a]}]`, `rules[0].order: is unknown; the fields here are condition, createOnly, deleteOnly, sequence`},
		{"auto-ready", `TTL: 1m`, `TTL: is unknown: did you mean "ttl"?`},
		{"graph", `resource: []`, `resource: is unknown: did you mean "resources"?`},
	} {
		t.Run(tc.function+" "+tc.want, func(t *testing.T) {
			expectMistake(t, new(decode[v1.CompositionSpec](t, oneStep(tc.function, tc.input))), tc.want)
		})
	}
}

func TestRepeatedFieldOfAnInputIsAnError(t *testing.T) {
	spec := decode[v1.CompositionSpec](t, oneStep("sequencer", ""))
	spec.Pipeline[0].Input = &runtime.RawExtension{Raw: []byte(`{"rules": [{"sequence": ["a"], "sequence": ["b"]}]}`)}
	expectMistake(t, &spec, "rules[0].sequence: is repeated")
}

func TestUnknownTenonKeyInACompositionIsAnError(t *testing.T) {
	object := func(metadata string) string { return `{apiVersion: v1, kind: ConfigMap, metadata: {` + metadata + `}}` }
	base := func(metadata, more string) string {
		return `resources: [{name: a, base: ` + object(metadata) + more + `}]`
	}
	template := func(text string) string {
		return oneStep("go-templating", `source: Inline, inline: {template: "`+text+`"}`)
	}
	const (
		typo    = `annotations: {tenon.dev/deletionPolicy: Protect}`
		meant   = `metadata.annotations[tenon.dev/deletionPolicy]: is not a key of Tenon's: did you mean "tenon.dev/deletion-policy"?`
		toTypo  = `patches: [{fromFieldPath: a, toFieldPath: "metadata.annotations[tenon.dev/adpot]"}]`
		toValue = `, patches: [{fromFieldPath: a, toFieldPath: "metadata.annotations[tenon.dev/deletion-policy]"}]`
		inBase  = "spec.resources[0].base."
	)
	for spec, want := range map[string]string{
		base(typo, ""): inBase + meant,
		oneStep("patch-and-transform", base(typo, "")):                         "resources[0].base." + meant,
		oneStep("graph", `resources: [{id: a, template: `+object(typo)+`}]`):   "resources[0].template." + meant,
		base(`labels: {tenon.dev/deletion-policy: Protect}`, ""):               inBase + "metadata.labels[tenon.dev/deletion-policy]: has no effect",
		base(`annotations: {tenon.io/deletion-policy: Protect}`, ""):           inBase + "metadata.annotations[tenon.io/deletion-policy]: is not a key",
		base(`annotations: {tenon.dev/deletion-policy: protect}`, ""):          inBase + `metadata.annotations[tenon.dev/deletion-policy]: "protect" is unknown`,
		base(`annotations: {tenon.dev/adopt: true}`, ""):                       inBase + "metadata.annotations[tenon.dev/adopt]: must be a string",
		base(`annotations: {tenon.dev/deletion-policy: later}`, toValue):       "",
		base(`annotations: {tenon.dev/adopt: "true", example.org/any: a}`, ""): "",
		base("", ", "+toTypo): `spec.resources[0].patches[0].toFieldPath: tenon.dev/adpot is not a key of Tenon's: did you mean "tenon.dev/adopt"?`,
		`{patchSets: [{name: s, ` + toTypo + `}], ` + base("", ", patches: [{type: PatchSet, patchSetName: s}]") + `}`: "spec.patchSets[0].patches[0].toFieldPath",

		template(`kind: A\nmetadata:\n  annotations:\n    {{ if . }}\n    tenon.dev/deletionPolicy: Protect\n{{ end }}`): "inline.template: line 5: tenon.dev/deletionPolicy is not a key",
		template(`metadata:\n  annotations:\n    {{/*\n    tenon.dev/later: a\n    */}}\n    # tenon.dev/later: a`):      "",
		template(`data:\n  text: |\n    metadata:\n      labels:\n        tenon.dev/later: a`):                           "",
		template(`metadata:\n  annotations:\n    tenon.dev/{{ .key }}: a`):                                               "",
	} {
		t.Run(want, func(t *testing.T) { expectMistake(t, new(decode[v1.CompositionSpec](t, spec)), want) })
	}
}

func TestUnknownTenonKeyInARenderFailsOnlyItsResource(t *testing.T) {
	p := mustCompile(t, `resources:
- {name: copies, `+configMap+`, patches: [{fromFieldPath: spec.labels, toFieldPath: metadata.labels}]}
- {name: other, `+configMap+`}`)
	for labels, want := range map[string]string{
		`tenon.dev/bucket: a, example.org/a: b`: "",
		`tenon.dev/brokr: "true"`:               `metadata.labels[tenon.dev/brokr] is not a key of Tenon's: did you mean "tenon.dev/broker"?`,
	} {
		state := mustRun(t, p, &step.Request{Composite: decode[step.Object](t, `spec: {labels: {`+labels+`}}`)})
		got := map[string]string{"copies": "", "other": ""}
		for name, r := range state.Resources {
			if r.Err != nil {
				got[name] = r.Err.Error()
			}
		}
		if diff := cmp.Diff(map[string]string{"copies": want, "other": ""}, got); diff != "" {
			t.Errorf("%s (-want +got):\n%s", labels, diff)
		}
	}
}
