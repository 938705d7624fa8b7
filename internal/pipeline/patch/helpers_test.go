package patch

import (
	"context"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	kjson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/yaml"

	"github.com/tenon-dev/tenon/apis/patch/v1beta1"
	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/pipeline/step"
)

var dialects = map[string]Dialect{"function": Function, "legacy": Legacy}

func toJSON(tb testing.TB, doc string) []byte {
	tb.Helper()
	b, err := yaml.YAMLToJSON([]byte(doc))
	if err != nil {
		tb.Fatalf("%v in:\n%s", err, doc)
	}
	return b
}

func decode[T any](tb testing.TB, doc string) T {
	tb.Helper()
	var out T
	if err := kjson.Unmarshal(toJSON(tb, doc), &out); err != nil {
		tb.Fatal(err)
	}
	return out
}

func compile(tb testing.TB, d Dialect, input string) (*Step, *step.Report) {
	tb.Helper()
	report := &step.Report{}
	defer report.Sort()
	if d == Legacy {
		return CompileResources(decode[*v1beta1.Resources](tb, input), field.NewPath("in"), report), report
	}
	return CompileInput(toJSON(tb, input), field.NewPath("in"), report), report
}

func mustCompile(tb testing.TB, d Dialect, input string) *Step {
	tb.Helper()
	s, report := compile(tb, d, input)
	if len(report.Errors) > 0 {
		tb.Fatal(report.Errors)
	}
	return s
}

// one returns an input with a single resource, r, that has the given spec and
// template fields.
func one(spec, fields string) string {
	return `resources: [{name: r, base: {apiVersion: example.org/v1, kind: Thing, spec: ` + spec + `}, ` + fields + `}]`
}

// request has the composite and, unless live is empty, the resource r.
func request(tb testing.TB, composite, live string) *step.Request {
	tb.Helper()
	req := &step.Request{
		Composite: decode[step.Object](tb, composite), Resources: map[string]step.Object{}, Reader: &secrets{},
	}
	if live != "" {
		req.Resources["r"] = decode[step.Object](tb, live)
	}
	return req
}

// render runs a step twice, wrecking the first result in between, to show that
// a State shares nothing with the request or the step.
func render(t *testing.T, s *Step, req *step.Request) (*step.State, error) {
	t.Helper()
	inputs := func() any { return object.Clone([]any{req.Composite, req.Resources["r"]}) }
	outputs := func(state *step.State) any {
		out := map[string]any{"composite": state.Composite.Object, "context": state.Context}
		for name, r := range state.Resources {
			out["resource "+name] = r.Object
		}
		return out
	}
	before, first, second := inputs(), step.NewState(), step.NewState()
	if err := s.Run(t.Context(), req, first); err != nil {
		return nil, err
	}
	want := object.Clone(outputs(first))
	wreck(outputs(first))
	if err := s.Run(t.Context(), req, second); err != nil {
		t.Fatal(err)
	}
	equal(t, "the request", before, inputs())
	equal(t, "a second run", want, outputs(second))
	s.Finish(second)
	return second, nil
}

func mustRender(t *testing.T, s *Step, req *step.Request) *step.State {
	t.Helper()
	state, err := render(t, s, req)
	if err != nil {
		t.Fatal(err)
	}
	return state
}

// renderR returns r's spec, or the error that either dialect reports for it.
func renderR(t *testing.T, s *Step, req *step.Request) (any, error) {
	t.Helper()
	state, err := render(t, s, req)
	if err != nil {
		return nil, err
	}
	return state.Resources["r"].Object["spec"], state.Resources["r"].Err
}

func wreck(value any) {
	switch v := value.(type) {
	case map[string]any:
		for _, e := range v {
			wreck(e)
		}
		clear(v)
	case []any:
		for _, e := range v {
			wreck(e)
		}
		clear(v)
	}
}

func equal(t *testing.T, what string, want, got any) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

// expect compares with YAML, or with part of an error if want starts with "!".
func expect(t *testing.T, want string, got any, err error) {
	t.Helper()
	part, fails := strings.CutPrefix(want, "!")
	switch {
	case fails && (err == nil || !strings.Contains(err.Error(), part)):
		t.Errorf("got %v, %v; want an error with %q", got, err, part)
	case !fails && err != nil:
		t.Error(err)
	case !fails:
		equal(t, "result", decode[any](t, want), got)
	}
}

func warnings(state *step.State) []string {
	var out []string
	for _, r := range state.Results {
		out = append(out, r.Message)
	}
	return out
}

// secrets is a Reader that gives every resource the same connection Secret.
type secrets struct {
	data  map[string][]byte
	err   error
	reads int
}

func (*secrets) Objects(context.Context, step.Selector) ([]step.Object, error) { return nil, nil }

func (s *secrets) ConnectionDetails(context.Context, step.Object) (map[string][]byte, error) {
	s.reads++
	return s.data, s.err
}
