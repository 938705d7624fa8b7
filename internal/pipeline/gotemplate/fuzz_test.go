package gotemplate

import (
	"encoding/json"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/tenon-dev/tenon/internal/pipeline/step"
)

const namedMap = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  annotations: {" + annotationName + ": a}\n"

// FuzzOutput checks that a template's output is refused with the place of the
// fault, or else gives objects that the engine can copy and send.
func FuzzOutput(f *testing.F) {
	for _, text := range []string{
		namedMap + "data: {1: yes, b: &x [1.5, 0x10, 2001-01-01], c: *x, d: !!binary aGk=}\n--- # next\n" + namedMap,
		`{"apiVersion": "example.org/v1", "kind": "XR", "status": {"n": 12345678901234567890}} {}`,
		"apiVersion: " + metaAPIVersion + "\nkind: CompositeConnectionDetails\ndata: {a: aGk=}\n",
		"apiVersion: " + metaAPIVersion + "\nkind: ClaimConditions\nconditions: [{type: A, status: \"True\", reason: " +
			"B, target: CompositeAndClaim}]\n",
		"apiVersion: " + metaAPIVersion + "\nkind: ExtraResources\nrequirements: {a: {apiVersion: v1, kind: " +
			"A, matchLabels: {b: c}}}\n",
		"a: .inf\n---x", namedMap + "a: [.nan]", namedMap + "a: 18446744073709551615", namedMap + "a: !!timestamp 2001-01-01",
		namedMap + "? [a]\n: b",
	} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		out, err := readOutput(&meter{ctx: t.Context()}, traced{text: text}, newRequest().Composite)
		if err != nil {
			if !strings.Contains(err.Error(), "the template's output") {
				t.Errorf("the error has no place: %v", err)
			}
			return
		}
		state := step.NewState()
		out.applyTo(state)
		expectJSON(t, state)
	})
}

// FuzzTemplate checks that any template ends within its limits, and that no
// error quotes the composite's secret.
func FuzzTemplate(f *testing.F) {
	const spec = ".observed.composite.resource.spec"
	for _, text := range []string{
		namedMap + `data: {{ dict "a" (` + spec + `.size | upper | b64enc) | toJson }}`,
		`{{ define "a" }}{{ range $i, $e := until 3 }}{{ if eq $i 1 }}{{ continue }}{{ end }}# {{ printf "%3d" $e }}{{ end }}{{ end }}{{ include "a" . | nindent 2 }}`,
		`{{ with ` + spec + ` }}{{ .password | fromYaml | toYaml | trunc 3 }}{{ else }}{{ index . 1 }}{{ end }}`,
		`{{ range ` + spec + `.password }}{{ end }}`,
	} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		s, err := compile(text)
		if err != nil {
			if !strings.HasPrefix(err.Error(), "input.") {
				t.Errorf("the error has no place: %v", err)
			}
			return
		}
		state := step.NewState()
		err = s.Run(t.Context(), newRequest(), state)
		// With fail, the author chooses the message.
		if err != nil && strings.Contains(err.Error(), secret) && !strings.Contains(text, "fail") &&
			!strings.Contains(text, secret) {
			t.Errorf("the error quotes the secret: %v", err)
		}
		expectJSON(t, state)
	})
}

func expectJSON(t *testing.T, state *step.State) {
	t.Helper()
	objects := []any{state.Composite.Object}
	for _, r := range state.Resources {
		objects = append(objects, r.Object)
	}
	// The copy panics at any type that JSON does not decode to.
	if _, err := json.Marshal(runtime.DeepCopyJSONValue(objects)); err != nil {
		t.Error(err)
	}
}
