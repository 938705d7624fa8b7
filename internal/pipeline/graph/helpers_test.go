package graph_test

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	kjson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apiserver/pkg/cel/openapi/resolver"
	"sigs.k8s.io/yaml"

	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/kube/manifest"
	"github.com/tenon-dev/tenon/internal/pipeline/graph"
	"github.com/tenon-dev/tenon/internal/pipeline/step"
	"github.com/tenon-dev/tenon/internal/preview/kinds"
)

const definitions = `
apiVersion: apiextensions.crossplane.io/v1
kind: CompositeResourceDefinition
metadata: {name: xapps.example.org}
spec:
  group: example.org
  names: {kind: XApp, plural: xapps}
  versions:
  - name: v1
    served: true
    referenceable: true
    schema:
      openAPIV3Schema:
        type: object
        properties:
          spec:
            type: object
            properties:
              text: {type: string}
              size: {type: integer}
              ratio: {type: number}
              cache: {type: boolean}
              in: {type: string}
              max-age: {type: integer}
              port: {x-kubernetes-int-or-string: true}
              zones: {type: array, items: {type: string}}
              tags: {type: object, additionalProperties: {type: string}}
              free: {type: object, x-kubernetes-preserve-unknown-fields: true}
              users: {type: array, items: {type: object, properties: {name: {type: string}, role: {type: string}}}}
              disks: {type: array, items: {type: object, properties: {device: {type: string}, size: {type: integer}}}}
              ports:
                type: array
                x-kubernetes-list-type: map
                x-kubernetes-list-map-keys: [port]
                items: {type: object, required: [port], properties: {port: {type: integer}, name: {type: string}}}
          status:
            type: object
            properties:
              id: {type: string}
              count: {type: integer}
              ids: {type: array, items: {type: string}}
              nested: {type: object, properties: {a: {type: string}, b: {type: string}}}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: parts.example.org}
spec:
  group: example.org
  scope: Cluster
  names: {kind: Part, plural: parts}
  versions:
  - name: v1
    served: true
    storage: true
    schema:
      openAPIV3Schema:
        type: object
        properties:
          spec:
            type: object
            properties:
              text: {type: string}
              size: {type: integer}
              ratio: {type: number}
              tier: {type: string, enum: [small, large]}
              list: {type: array, items: {type: string}}
              tags: {type: object, additionalProperties: {type: string}}
              any: {x-kubernetes-preserve-unknown-fields: true}
              half: {type: object, x-kubernetes-preserve-unknown-fields: true, properties: {known: {type: integer}}}
              users: {type: array, items: {type: object, properties: {name: {type: string}, role: {type: string}}}}
          status:
            type: object
            properties:
              id: {type: string}
              conditions: {type: array, items: {type: object, x-kubernetes-preserve-unknown-fields: true}}
`

var cluster = sync.OnceValues(func() (*kinds.Cluster, error) {
	docs, err := manifest.Reader{}.Parse("definitions", strings.NewReader(definitions))
	if err != nil {
		return nil, err
	}
	return kinds.New(docs)
})

func schemas(t testing.TB) resolver.SchemaResolver {
	t.Helper()
	c, err := cluster()
	if err != nil {
		t.Fatal(err)
	}
	return c
}

// toJSON spells out PART, the start of a Part's template.
func toJSON(t testing.TB, text string) []byte {
	t.Helper()
	data, err := yaml.YAMLToJSON([]byte(strings.ReplaceAll(text, "PART", "apiVersion: example.org/v1, kind: Part")))
	if err != nil {
		t.Fatalf("%v:\n%s", err, text)
	}
	return data
}

func decode[T any](t testing.TB, text string) T {
	t.Helper()
	var out T
	if err := kjson.Unmarshal(toJSON(t, text), &out); err != nil {
		t.Fatal(err)
	}
	return out
}

func compileWith(t testing.TB, r resolver.SchemaResolver, input string) (step.Step, *step.Report) {
	t.Helper()
	report := &step.Report{}
	s := graph.Compile(toJSON(t, input), schema.GroupVersionKind{Group: "example.org", Version: "v1", Kind: "XApp"},
		r, field.NewPath("input"), report)
	report.Sort()
	return s, report
}

// A world is one composite, and all that exists around it.
type world struct {
	t    testing.TB
	step step.Step
	step.Request
	others []step.Object
	// secrets holds connection details by the name of their object.
	secrets map[string]map[string][]byte
	state   *step.State
}

func newWorld(t testing.TB, input, spec string) *world {
	t.Helper()
	s, report := compileWith(t, schemas(t), input)
	if len(report.Errors) > 0 {
		t.Fatal(report.Errors)
	}
	w := &world{t: t, step: s, secrets: map[string]map[string][]byte{}}
	w.Request = step.Request{Resources: map[string]step.Object{}, Reader: w, Composite: decode[step.Object](t, `{metadata: {name: app, labels: {team: shop}}}`)}
	w.spec(spec)
	return w
}

func (w *world) spec(text string) { w.Composite["spec"] = decode[any](w.t, "{"+text+"}") }

func (w *world) Objects(_ context.Context, s step.Selector) ([]step.Object, error) {
	var found []step.Object
	for _, o := range w.others {
		has := labels.Set{}
		for key := range object.Map(o, "metadata", "labels") {
			has[key] = object.Label(o, key)
		}
		if o["kind"] == s.Kind && (s.Name == "" || s.Name == object.KeyOf(o).Name) &&
			labels.SelectorFromSet(s.Labels).Matches(has) {
			found = append(found, runtime.DeepCopyJSON(o))
		}
	}
	return found, nil
}

func (w *world) ConnectionDetails(_ context.Context, of step.Object) (map[string][]byte, error) {
	return w.secrets[object.KeyOf(of).Name], nil
}

func (w *world) run() error {
	w.state = step.NewState()
	maps.Copy(w.state.Context, w.Context)
	return w.step.Run(w.t.Context(), &w.Request, w.state)
}

// settle does what the engine would with each render, a few times over.
func (w *world) settle() {
	w.t.Helper()
	for range 5 {
		if err := w.run(); err != nil {
			w.t.Fatal(err)
		}
		maps.DeleteFunc(w.Resources, func(name string, _ step.Object) bool {
			_, withheld := w.state.Withheld[name]
			return w.state.Resources[name] == nil && !withheld
		})
		for name, r := range w.state.Resources {
			if r.Err != nil {
				continue
			}
			stored := object.WithMetadata(runtime.DeepCopyJSON(r.Object), map[string]string{"name": name})
			if status := w.Resources[name]["status"]; status != nil {
				stored["status"] = status
			}
			w.Resources[name] = stored
		}
		w.Composite["status"], w.secrets["app"] = w.state.Composite.Object["status"], w.state.Composite.ConnectionDetails
	}
}

// report gives a resource a status, and settles.
func (w *world) report(name, status string) {
	w.t.Helper()
	w.Resources[name]["status"] = decode[any](w.t, "{"+status+"}")
	w.settle()
}

func (w *world) ready(names ...string) {
	w.t.Helper()
	for _, name := range names {
		w.report(name, fmt.Sprintf(`id: "id-%s", conditions: [{type: Ready, status: "True"}]`, name))
	}
}

// expect checks what the last render made of every resource.
func (w *world) expect(want string) {
	w.t.Helper()
	got := maps.Clone(w.state.Withheld)
	for name, r := range w.state.Resources {
		switch {
		case r.Err != nil:
			got[name] = "failed; " + r.Err.Error()
		case r.Readiness == step.Ready:
			got[name] = "ready"
		default:
			got[name] = "unready"
		}
	}
	if diff := cmp.Diff(decode[map[string]string](w.t, want), got); diff != "" {
		w.t.Fatalf("(-want +got):\n%s", diff)
	}
	if unready := w.state.Composite.Readiness == step.Unready; unready != (len(w.state.Withheld) > 0) {
		w.t.Fatalf("the composite's readiness is %v, with %v withheld", w.state.Composite.Readiness, w.state.Withheld)
	}
}

func (w *world) expectValue(got any, want string) {
	w.t.Helper()
	if diff := cmp.Diff(decode[any](w.t, want), got); diff != "" {
		w.t.Errorf("(-want +got):\n%s", diff)
	}
}

func (w *world) expectSpec(name, want string) {
	w.t.Helper()
	w.expectValue(w.Resources[name]["spec"], "{"+want+"}")
}

func (w *world) expectNames(want ...string) {
	w.t.Helper()
	if diff := cmp.Diff(want, slices.Sorted(maps.Keys(w.Resources))); diff != "" {
		w.t.Fatalf("(-want +got):\n%s", diff)
	}
}

// part returns a Graph of one Part, a, with the given spec.
func part(spec string) string { return `resources: [{id: a, template: {PART, spec: {` + spec + `}}}]` }
