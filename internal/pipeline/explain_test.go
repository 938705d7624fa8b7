package pipeline

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/tenon-dev/tenon/internal/pipeline/step"
)

func explain(t *testing.T, spec string, req step.Request) *step.Explanation {
	t.Helper()
	program := mustCompile(t, spec)
	req.Reader = noSecrets{}
	plain, err := program.Run(t.Context(), &req)
	if err != nil {
		t.Fatal(err)
	}
	req.Explanation = &step.Explanation{}
	explained, err := program.Run(t.Context(), &req)
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(plain, explained); diff != "" {
		t.Fatalf("explaining changed the result:\n%s", diff)
	}
	return req.Explanation
}

func expectOrigins(t *testing.T, e *step.Explanation, of step.Subject, want map[string]string) {
	t.Helper()
	got := map[string]string{}
	for path, origin := range e.Origins(of) {
		got[path] = origin.String()
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%v (-want +got):\n%s", of, diff)
	}
}

func TestExplainResources(t *testing.T) {
	e := explain(t, `
environment:
  patches:
  - {fromFieldPath: spec.size, toFieldPath: size}
  - {fromFieldPath: spec.zone, toFieldPath: zone}
patchSets: [{name: common, patches: [{fromFieldPath: spec.size, toFieldPath: data.same}]}]
resources:
- name: a
  base: {apiVersion: v1, kind: ConfigMap, data: {same: small, own: x}, tags: {kept: base}, list: [{}, {}]}
  patches:
  - {type: PatchSet, patchSetName: common}
  - {fromFieldPath: spec.zone, toFieldPath: data.own}
  - {fromFieldPath: spec.tags, toFieldPath: tags, policy: {mergeOptions: {keepMapValues: true}}}
  - {type: FromEnvironmentFieldPath, fromFieldPath: size, toFieldPath: "list[*]"}
  - {type: ToCompositeFieldPath, fromFieldPath: status.id, toFieldPath: status.id}
  - {fromFieldPath: status.lost, toFieldPath: data.lost}
- name: b
  base: {apiVersion: v1, kind: ConfigMap}
  patches: [{type: ToCompositeFieldPath, fromFieldPath: status.id, toFieldPath: status.old}]
`, step.Request{
		Composite: decode[step.Object](t, `{spec: {size: small, tags: {kept: claim, a.b/c: added}}, status: {old: 1}}`),
		Resources: map[string]step.Object{"a": decode[step.Object](t, `{data: {lost: x}, status: {id: 7}}`)},
	})
	expectOrigins(t, e, step.OfResource("a"), map[string]string{
		"apiVersion": "base", "kind": "base", "data.own": "base", "tags.kept": "base",
		"data.same":   `patches[0] (patch 0 of set "common", spec.size to data.same)`,
		"tags[a.b/c]": "patches[2] (spec.tags to tags)",
		"list[0]":     "patches[3] (size to list[*]), from the environment",
		"list[1]":     "patches[3] (size to list[*]), from the environment",
		"data.lost":   "kept from the observed object",
	})
	expectOrigins(t, e, step.OfComposite, map[string]string{
		"status.id":  "resource a, patches[4] (status.id to status.id)",
		"status.old": "kept from the observed object",
	})
	want := []step.Skip{
		{
			Subject: step.OfEnvironment, Origin: step.Origin{Part: "environment.patches[1] (spec.zone to zone)"},
			Reason: "the composite has no spec.zone",
		},
		{
			Subject: step.OfResource("a"), Origin: step.Origin{Part: "patches[1] (spec.zone to data.own)"},
			Reason: "the composite has no spec.zone",
		},
		{
			Subject: step.OfResource("a"), Origin: step.Origin{Part: "patches[5] (status.lost to data.lost)"},
			Reason: "the composite has no status.lost",
		},
		{
			Subject: step.OfResource("b"), Origin: step.Origin{Part: "patches[0] (status.id to status.old)"},
			Reason: "the resource does not exist yet",
		},
	}
	if diff := cmp.Diff(want, e.Skipped); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestExplainPipeline(t *testing.T) {
	e := explain(t, `
mode: Pipeline
pipeline:
- step: template
  functionRef: {name: function-go-templating}
  input:
    source: Inline
    inline:
      template: "{apiVersion: v1, kind: ConfigMap, metadata: {annotations: {gotemplating.fn.crossplane.io/composition-resource-name: a}}, data: {one: {{ .context.given }}, two: x}}"
- step: patch
  `+function+`
  input:
    resources:
    - {name: a, patches: [{fromFieldPath: spec.size, toFieldPath: data.two}]}
    - name: b
      `+configMap+`
      patches:
      - {fromFieldPath: spec.zone, toFieldPath: data.zone, policy: {fromFieldPath: Required}}
      - {fromFieldPath: spec.size, toFieldPath: data.size}
`, step.Request{Composite: decode[step.Object](t, `{spec: {size: small}}`), Context: map[string]any{"given": "x"}})
	origins := e.Origins(step.OfResource("a"))
	for path, want := range map[string]string{
		"data.one": "step template", "data.two": "step patch: patches[0] (spec.size to data.two)",
	} {
		if got := origins[path].String(); got != want {
			t.Errorf("%s comes from %q, want %q", path, got, want)
		}
	}
	expectOrigins(t, e, step.OfResource("b"), map[string]string{})
	var reasons []string
	for _, s := range e.Skipped {
		reasons = append(reasons, s.Reason)
	}
	if diff := cmp.Diff([]string{
		"the composite has no spec.zone, which is required", "an earlier patch has stopped the resource",
	}, reasons); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}
