package pipeline

import (
	"context"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/runtime"
	kjson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/yaml"

	v1 "github.com/tenon-dev/tenon/apis/apiextensions/v1"
	"github.com/tenon-dev/tenon/internal/pipeline/patch"
	"github.com/tenon-dev/tenon/internal/pipeline/step"
)

func decode[T any](t *testing.T, doc string) T {
	t.Helper()
	var out T
	b, err := yaml.YAMLToJSON([]byte(doc))
	if err == nil {
		err = kjson.Unmarshal(b, &out)
	}
	if err != nil {
		t.Fatal(err)
	}
	return out
}

func readFile(t *testing.T, name string) string {
	t.Helper()
	b, err := os.ReadFile(name)
	if err != nil {
		t.Fatal(err)
	}
	return string(b)
}

func mustPath(t *testing.T, text string) patch.Path {
	t.Helper()
	p, err := patch.ParsePath(text)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func get(t *testing.T, obj step.Object, path string) any {
	t.Helper()
	value, _, err := mustPath(t, path).Get(obj)
	if err != nil {
		t.Fatal(err)
	}
	return value
}

func set(t *testing.T, obj step.Object, path string, value any) {
	t.Helper()
	if err := mustPath(t, path).Set(obj, value); err != nil {
		t.Fatal(err)
	}
}

func mustCompile(t *testing.T, spec string) *Program {
	t.Helper()
	s := decode[v1.CompositionSpec](t, spec)
	p, err := Compile(&s, nil)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

// mustRun also checks that the request comes back unchanged.
func mustRun(t *testing.T, p *Program, req *step.Request) *step.State {
	t.Helper()
	before := step.Request{Composite: runtime.DeepCopyJSON(req.Composite), Reader: req.Reader}
	if req.Resources != nil {
		before.Resources = map[string]step.Object{}
	}
	for name, r := range req.Resources {
		before.Resources[name] = runtime.DeepCopyJSON(r)
	}
	state, err := p.Run(t.Context(), req)
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(&before, req); diff != "" {
		t.Fatalf("the request changed:\n%s", diff)
	}
	return state
}

type noSecrets struct{}

func (noSecrets) Objects(context.Context, step.Selector) ([]step.Object, error) { return nil, nil }

func (noSecrets) ConnectionDetails(context.Context, step.Object) (map[string][]byte, error) {
	return nil, nil
}

const (
	configMap = `base: {apiVersion: v1, kind: ConfigMap}`
	function  = `functionRef: {name: function-patch-and-transform}`
)

func TestCompileErrors(t *testing.T) {
	var many []string
	for i := range 11 {
		many = append(many, `{name: r`+strconv.Itoa(i)+`, `+configMap+`}`)
	}
	many[2], many[10] = `{name: a}`, `{name: b}`
	cases := map[string]struct {
		spec string
		want []string
	}{
		"unknown mode":   {`mode: Graph`, []string{"spec.mode"}},
		"no resources":   {`{}`, []string{"spec.resources"}},
		"no steps":       {`mode: Pipeline`, []string{"spec.pipeline"}},
		"numeric order":  {`resources: [` + strings.Join(many, ",") + `]`, []string{"spec.resources[2].base", "spec.resources[10].base"}},
		"misspelled key": {`pipeline: [{step: a, ` + function + `, input: {resource: []}}]`, []string{"spec.pipeline[0].input.resource", "spec.pipeline[0].input.resources"}},
		"every step": {`
pipeline:
- {step: a, functionRef: {name: function-kcl}}
- {step: a, ` + function + `}
- step: c
  ` + function + `
  input:
    resources:
    - {name: r, ` + configMap + `, patches: [{fromFieldPath: a, transforms: [{type: string, string: {type: Regexp, regexp: {match: "("}}}]}]}`,
			[]string{
				"spec.pipeline[0].functionRef.name", "spec.pipeline[1].input", "spec.pipeline[1].step",
				"spec.pipeline[2].input.resources[0].patches[0].transforms[0].string.regexp.match",
			}},
	}
	for name, tc := range cases {
		t.Run(name, func(t *testing.T) {
			spec := decode[v1.CompositionSpec](t, tc.spec)
			_, err := Compile(&spec, nil)
			var mistakes *CompileError
			if !errors.As(err, &mistakes) {
				t.Fatalf("got %v, want a CompileError", err)
			}
			var got []string
			for _, p := range mistakes.Problems {
				got = append(got, p.Path)
				if !strings.Contains(err.Error(), p.String()) {
					t.Errorf("the error leaves out %s", p)
				}
			}
			if diff := cmp.Diff(tc.want, got); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestShape(t *testing.T) {
	type shape struct {
		Legacy, Positional bool
		Order              []string
		Warnings           int
	}
	cases := map[string]shape{
		`resources: [{name: b, ` + configMap + `}, {name: a, ` + configMap + `}]`:                                               {Legacy: true, Order: []string{"b", "a"}},
		`resources: [{name: b, ` + configMap + `}, {` + configMap + `}]`:                                                        {Legacy: true, Positional: true, Order: []string{"#0", "#1"}},
		`{mode: Resources, pipeline: [{step: a}], resources: [{name: a, ` + configMap + `}]}`:                                   {Legacy: true, Order: []string{"a"}, Warnings: 1},
		`{resources: [{name: a}], pipeline: [{step: a, ` + function + `, input: {resources: [{name: a, ` + configMap + `}]}}]}`: {Warnings: 1},
	}
	for spec, want := range cases {
		p := mustCompile(t, spec)
		if diff := cmp.Diff(want, shape{p.Legacy(), p.Positional(), p.Order(), len(p.Warnings())}); diff != "" {
			t.Errorf("%s:\n%s", spec, diff)
		}
	}
}

func TestStepsBuildOnEachOther(t *testing.T) {
	p := mustCompile(t, `
pipeline:
- step: first
  `+function+`
  input:
    resources:
    - name: a
      `+configMap+`
      patches:
      - {type: ToCompositeFieldPath, fromFieldPath: data.x, toFieldPath: "status.ids[1]"}
      - {type: ToCompositeFieldPath, fromFieldPath: data.x, toFieldPath: spec.x}
      - {type: ToEnvironmentFieldPath, fromFieldPath: data.x, toFieldPath: x}
- step: second
  `+function+`
  input:
    resources:
    - name: a
      patches:
      - {type: ToCompositeFieldPath, fromFieldPath: data.w, toFieldPath: "status.ids[0]"}
      - {type: FromEnvironmentFieldPath, fromFieldPath: x, toFieldPath: data.copy}`)
	state := mustRun(t, p, &step.Request{Resources: map[string]step.Object{"a": decode[step.Object](t, `data: {w: w, x: x}`)}})
	want := decode[[]step.Object](t, `[{status: {ids: [w, x]}}, {apiVersion: v1, kind: ConfigMap, data: {copy: x}}]`)
	if diff := cmp.Diff(want, []step.Object{state.Composite.Object, state.Resources["a"].Object}); diff != "" {
		t.Error(diff)
	}
}

func TestLegacyEnvironment(t *testing.T) {
	p := mustCompile(t, `
environment:
  defaultData: {tier: small, region: eu}
  patches: [{fromFieldPath: spec.tier, toFieldPath: tier}]
resources:
- name: a
  `+configMap+`
  patches:
  - {type: FromEnvironmentFieldPath, fromFieldPath: tier, toFieldPath: data.tier}
  - {type: FromEnvironmentFieldPath, fromFieldPath: region, toFieldPath: data.region}`)
	for _, tc := range [][2]string{{`spec: {tier: large}`, "large"}, {`{}`, "small"}} {
		state := mustRun(t, p, &step.Request{Composite: decode[step.Object](t, tc[0])})
		if diff := cmp.Diff(step.Object{"tier": tc[1], "region": "eu"}, state.Resources["a"].Object["data"]); diff != "" {
			t.Error(diff)
		}
	}
}

type stepFunc func(*step.State) error

func (f stepFunc) Run(_ context.Context, _ *step.Request, state *step.State) error { return f(state) }

func TestRunErrors(t *testing.T) {
	cases := map[string]stepFunc{
		`step "s": still loading`:        func(*step.State) error { return step.ErrPending },
		`step "s": internal error: oops`: func(*step.State) error { panic("oops") },
		`step "s": 1001 resources are above the limit of 1000 for one composite`: func(s *step.State) error {
			for i := range step.MaxResources + 1 {
				s.Resources[strconv.Itoa(i)] = &step.Resource{}
			}
			return nil
		},
		`every resource needs an apiVersion and a kind: set them for "a", "b"`: func(s *step.State) error {
			s.Resources["b"] = &step.Resource{Object: step.Object{"kind": "K"}}
			s.Resources["a"] = &step.Resource{}
			return nil
		},
	}
	for want, s := range cases {
		state, err := (&Program{stages: []stage{{name: "s", step: s}}}).Run(t.Context(), &step.Request{})
		if state != nil || err == nil || err.Error() != want {
			t.Errorf("got %v, want %s", err, want)
		}
		if pending := strings.HasSuffix(want, "loading"); errors.Is(err, step.ErrPending) != pending {
			t.Errorf("%v: want ErrPending=%t", err, pending)
		}
	}
}

func TestCompileErrorHasWarnings(t *testing.T) {
	spec := decode[v1.CompositionSpec](t, `{mode: Pipeline, pipeline: [{step: a, functionRef: {name: function-go-templating}, input: {delims: {left: "["}}}]}`)
	_, err := Compile(&spec, nil)
	var failure *CompileError
	if !errors.As(err, &failure) || len(failure.Warnings) != 1 ||
		failure.Warnings[0].Path != "spec.pipeline[0].input.delims" {
		t.Errorf("got %#v, want a warning about delims", err)
	}
}
