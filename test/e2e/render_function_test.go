package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestRenderCallsAFunction(t *testing.T) {
	t.Parallel()
	server := (&fnServer{run: func(c fnCall) {
		c.note("team", strings.Join([]string{
			c.spec("word"),
			string(c.req.GetCredentials()["login"].GetCredentialData().GetData()["user"]),
			c.req.GetRequiredResources()["settings"].GetItems()[0].GetResource().GetFields()["kind"].GetStringValue(),
			c.req.GetRequiredSchemas()["given"].GetOpenapiV3().GetFields()["description"].GetStringValue(),
			c.req.GetRequiredSchemas()["builtin"].GetOpenapiV3().GetFields()["type"].GetStringValue(),
		}, " "))
	}}).start(t, nil)
	schemas := t.TempDir()
	must(t, os.WriteFile(filepath.Join(schemas, "parts.json"), []byte(`{"components": {"schemas": {"Part": {
  "description": "described", "x-kubernetes-group-version-kind": [{"group": "example.org", "version": "v1", "kind": "Part"}]}}}}`), 0o600))
	const files = `
apiVersion: apiextensions.crossplane.io/v1
kind: Composition
metadata: {name: own}
spec:
  compositeTypeRef: {apiVersion: example.org/v1, kind: XWidget}
  mode: Pipeline
  pipeline:
  - step: own
    functionRef: {name: own}
    credentials: [{name: login, source: Secret, secretRef: {namespace: default, name: login}}]
    requirements:
      requiredResources: [{requirementName: settings, apiVersion: v1, kind: ConfigMap, namespace: team, name: settings}]
      requiredSchemas:
      - {requirementName: given, apiVersion: example.org/v1, kind: Part}
      - {requirementName: builtin, apiVersion: v1, kind: ConfigMap}
---
{apiVersion: v1, kind: Secret, metadata: {name: login}, stringData: {user: admin}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: settings, namespace: team}}
---
{apiVersion: example.org/v1, kind: XWidget, metadata: {name: x}, spec: {word: hello}}
---
`
	function := func(annotations string) string {
		return `{apiVersion: pkg.crossplane.io/v1, kind: Function, metadata: {name: own, annotations: {` + annotations + `}}, spec: {package: example.org/own:v1}}`
	}
	target := `render.crossplane.io/runtime-development-target: "dns:///` + server.address + `"`
	for name, tc := range map[string]struct {
		function string
		flags    []string
	}{
		"flag":             {"", []string{"--function", "own=" + server.address}},
		"Tenon's own":      {function(`tenon.dev/endpoint: "` + server.address + `"`), nil},
		"development":      {function(`render.crossplane.io/runtime: Development, ` + target), nil},
		"annotation flags": {function(target), []string{"-a", "render.crossplane.io/runtime=Development"}},
	} {
		out := tenonOffline(t, files+tc.function, append([]string{"render", "-", "--explain", "-s", schemas}, tc.flags...)...)
		if out.code != 0 || !strings.Contains(out.stdout, "value: hello admin ConfigMap described object # step own") {
			t.Errorf("%s: %+v", name, out)
		}
	}
}
