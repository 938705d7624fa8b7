package render

import (
	"strings"
	"testing"
)

func TestWarningThatAnObjectKeepsItsName(t *testing.T) {
	const (
		configMap = `{apiVersion: v1, kind: ConfigMap, metadata: {name: old, namespace: team}}`
		cloud     = `{apiVersion: cloud.example.org/v1, kind: Part, metadata: {name: old}}`
		uid       = "0d9f6c1e-52a7-4b3c-8e10-7f4a9b2c6d55"
	)
	named := func(metadata string) string {
		return template(`{apiVersion: v1, kind: ConfigMap, metadata: {` + metadata +
			`, annotations: {gotemplating.fn.crossplane.io/composition-resource-name: a}}}`)
	}
	for name, tc := range map[string]struct{ spec, observed, want string }{
		"another name":        {named(`name: new, namespace: team`), configMap, `"a" stays ConfigMap team/old and does not become ConfigMap team/new`},
		"another namespace":   {named(`namespace: other`), configMap, `does not become ConfigMap other/old`},
		"a patched name":      {resources(part("a", `{fromFieldPath: spec.size, toFieldPath: metadata.name}`)), cloud, `does not become Part small`},
		"the same name":       {named(`name: old, namespace: team`), configMap, ""},
		"a derived name":      {named(`generateName: new-, namespace: team`), configMap, ""},
		"a random name":       {named(`name: "r{{ randNumeric 9 }}", namespace: team`), configMap, ""},
		"a name with a time":  {named(`name: "r{{ now | date "2006" }}", namespace: team`), configMap, ""},
		"a name with the UID": {named(`name: "r-{{ .observed.composite.resource.metadata.uid }}", namespace: team`), strings.Replace(configMap, "old", "r-"+uid, 1), ""},
		"an ignored name":     {resources(`{name: a, base: {apiVersion: cloud.example.org/v1, kind: Part, metadata: {name: new}}}`), cloud, ""},
		"a file with no name": {named(`name: new, namespace: team`), strings.Replace(configMap, "name: old, ", "", 1), ""},
	} {
		t.Run(name, func(t *testing.T) {
			in := widget(t, "")
			in.Observed = map[string]Object{"a": parseObject(t, tc.observed)}
			r := newRenderer(t, Options{}, xrdYAML("Widget", ""), composition("Widget", "widget", tc.spec))
			got := strings.Join(mustRender(t, r, in).Warnings(), "\n")
			if !strings.Contains(got, tc.want) || tc.want == "" && strings.Contains(got, "does not become") {
				t.Errorf("the warnings are %q, want %q", got, tc.want)
			}
		})
	}
}

func TestKeptNameInANestedCompositeReachesTheClaim(t *testing.T) {
	for _, kind := range []string{"XGear", "Gear"} {
		r := newRenderer(t, Options{}, xrdYAML("Widget", ""), xrdYAML("Gear", ""),
			composition("Widget", "widget", resources(`{name: gear, base: {apiVersion: example.org/v1, kind: `+kind+
				`, metadata: {namespace: team}}, patches: [{fromFieldPath: spec.zone}]}`)),
			composition("Gear", "gear", resources(part("cog", `{fromFieldPath: spec.zone, toFieldPath: metadata.name}`))))
		in := widget(t, "zone: south")
		in.Observed = map[string]Object{"gear/cog": parseObject(t, `{apiVersion: cloud.example.org/v1, kind: Part, metadata: {name: north}}`)}
		const want = `in resource "gear", resource "cog" stays Part north and does not become Part south`
		if got := strings.Join(mustRender(t, r, in).Warnings(), "\n"); !strings.Contains(got, want) {
			t.Errorf("through a %s, the warnings are %q", kind, got)
		}
	}
}
