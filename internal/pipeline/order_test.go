package pipeline

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/tenon-dev/tenon/internal/pipeline/step"
)

func TestDependenciesOutliveAReplacedResource(t *testing.T) {
	const graph = `
compositeTypeRef: {apiVersion: example.org/v1, kind: XR}
mode: Pipeline
pipeline:
- step: graph
  functionRef: {name: function-graph}
  input:
    resources:
    - {id: network, template: {apiVersion: v1, kind: ConfigMap}}
    - {id: app, dependsOn: [network], template: {apiVersion: v1, kind: ConfigMap}}
- step: replace
`
	object := step.Object{"apiVersion": "v1", "kind": "ConfigMap", "metadata": step.Object{"name": "a"}}
	for name, replace := range map[string]string{
		"patch": `  functionRef: {name: function-patch-and-transform}
  input: {resources: [{name: app, base: {apiVersion: v1, kind: Secret}}]}`,
		"template": `  functionRef: {name: function-go-templating}
  input: {source: Inline, inline: {template: '{apiVersion: v1, kind: Secret, metadata: {annotations: { {{ setResourceNameAnnotation "app" }} }}}'}}`,
	} {
		state := mustRun(t, mustCompile(t, graph+replace), &step.Request{
			Composite: step.Object{"apiVersion": "example.org/v1", "kind": "XR", "metadata": step.Object{"name": "xr"}},
			Resources: map[string]step.Object{"network": object, "app": object}, Reader: noSecrets{},
		})
		app := state.Resources["app"]
		if diff := cmp.Diff([]string{"network"}, app.DependsOn); diff != "" || app.Object["kind"] != "Secret" {
			t.Errorf("%s: app is a %s\n%s", name, app.Object["kind"], diff)
		}
	}
}
