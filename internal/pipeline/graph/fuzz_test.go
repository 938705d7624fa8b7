package graph_test

import (
	"encoding/json"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/tenon-dev/tenon/internal/pipeline/graph"
	"github.com/tenon-dev/tenon/internal/pipeline/step"
)

// FuzzExpressions checks that a template's string is refused with its place, or
// else renders objects that the engine can copy and send.
func FuzzExpressions(f *testing.F) {
	for _, text := range []string{
		"${composite.metadata.name}-$${b}-${1 + 2}",
		`${composite.metadata.?labels.team.orValue("none").split("")}`,
		`${{"a": [1u, 2.5, b"x", null, duration("1s")].map(v, [v])}}`,
		"${b.status.id} ${1.0 / 0.0}", "${a.spec}", "${'",
		"${1.0 / 0.0}", "${18446744073709551615u}", "${{1: int}}", "${[optional.none()]}", "${timestamp(0)}", "${b}", "${}",
	} {
		f.Add(text)
	}
	known := schemas(f)
	f.Fuzz(func(t *testing.T, text string) {
		template := func(value string) step.Object {
			return step.Object{"apiVersion": "example.org/v1", "kind": "Untyped", "spec": step.Object{"value": value}}
		}
		input, err := json.Marshal(step.Object{"resources": []any{
			step.Object{"id": "a", "template": template(text)}, step.Object{"id": "b", "template": template("b")},
		}})
		if err != nil {
			t.Fatal(err)
		}
		report := &step.Report{}
		s := graph.Compile(input, schema.GroupVersionKind{Group: "example.org", Version: "v1", Kind: "XApp"}, known,
			field.NewPath("input"), report)
		for _, problem := range report.Errors {
			if !strings.HasPrefix(problem.Path, "input.resources[0]") {
				t.Errorf("the problem is not with the first resource: %v", problem)
			}
		}
		if len(report.Errors) > 0 {
			return
		}
		w := &world{t: t, step: s}
		w.Request = step.Request{
			Reader: w, Composite: step.Object{"metadata": step.Object{"name": "app"}, "spec": step.Object{}},
		}
		if w.run() != nil {
			return
		}
		if w.state.Resources["b"] == nil {
			t.Error("the resource without expressions is missing")
		}
		for name, r := range w.state.Resources {
			// The copy panics at any type that JSON does not decode to.
			if _, err := json.Marshal(runtime.DeepCopyJSON(r.Object)); err != nil {
				t.Errorf("resource %s: %v", name, err)
			}
		}
	})
}
