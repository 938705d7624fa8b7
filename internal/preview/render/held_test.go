package render

import (
	"strings"
	"testing"
)

func TestAnUpdateWithAPlaceholderIsHeld(t *testing.T) {
	spec := template(`{apiVersion: cloud.example.org/v1, kind: Part, spec: {zone: "{{ .observed.composite.resource.spec.zone }}"},
  metadata: {annotations: { {{ setResourceNameAnnotation "a" }} }}}`)
	for live, want := range map[string]string{`zone: east`: "would write <no value> into spec.zone", `zone: <no value>`: ""} {
		in := widget(t, "")
		in.Observed = map[string]Object{"a": parseObject(t, `{apiVersion: cloud.example.org/v1, kind: Part, metadata: {name: a}, spec: {`+live+`}}`)}
		_, err := newRenderer(t, Options{}, xrdYAML("Widget", ""),
			composition("Widget", "widget", spec)).Render(t.Context(), in)
		expectError(t, err, want)
	}
}

func TestAMisspeltSourceKeepsTheObservedValue(t *testing.T) {
	in := widget(t, "zone: west")
	in.Observed = map[string]Object{"a": parseObject(t, `{apiVersion: cloud.example.org/v1, kind: Part, metadata: {name: a}, spec: {zone: east}}`)}
	spec := resources(part("a", `{fromFieldPath: spec.zoen, toFieldPath: spec.zone}`))
	c := mustRender(t, newRenderer(t, Options{}, xrdYAML("Widget", ""), composition("Widget", "widget", spec)), in)
	expectField(t, c.Resources[0].Intent, "spec.zone", "east")
	if got := strings.Join(c.Warnings(), ""); !strings.Contains(got, "did you mean zone?") {
		t.Errorf("the warnings are %q", got)
	}
}
