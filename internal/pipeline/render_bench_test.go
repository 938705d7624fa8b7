package pipeline

import (
	"fmt"
	"testing"

	"k8s.io/apimachinery/pkg/runtime"

	v1 "github.com/tenon-dev/tenon/apis/apiextensions/v1"
	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/kube/manifest"
	"github.com/tenon-dev/tenon/internal/pipeline/step"
	"github.com/tenon-dev/tenon/internal/preview/kinds"
	"github.com/tenon-dev/tenon/test/bench/workload"
)

// A benchCase is the benchmark's workload in one style and at one size.
type benchCase struct {
	spec      *v1.CompositionSpec
	functions *Functions
	resources int
}

func eachBenchCase(b *testing.B, run func(*testing.B, benchCase)) {
	for _, style := range []struct {
		name  string
		build func(string, int) workload.Workload
	}{
		{"patch-and-transform", workload.Patched},
		{"mode-resources", workload.Legacy},
		{"go-templating", workload.Templated},
		{"graph", workload.Graph},
	} {
		for _, n := range []int{5, 50} {
			b.Run(fmt.Sprintf("style=%s/resources=%d", style.name, n), func(b *testing.B) {
				definitions := style.build("render", n).Definitions
				schemas, err := kinds.New([]manifest.Document{{Object: definitions[0]}})
				if err != nil {
					b.Fatal(err)
				}
				composition := &v1.Composition{}
				if err := runtime.DefaultUnstructuredConverter.FromUnstructured(definitions[1].Object, composition); err != nil {
					b.Fatal(err)
				}
				b.ReportAllocs()
				run(b, benchCase{&composition.Spec, &Functions{Schemas: schemas}, n})
			})
		}
	}
}

func (c benchCase) compile(b *testing.B) *Program {
	program, err := Compile(c.spec, c.functions)
	if err != nil {
		b.Fatal(err)
	}
	if warnings := program.Warnings(); len(warnings) > 0 {
		b.Fatal(warnings)
	}
	return program
}

func (c benchCase) run(b *testing.B, program *Program, req *step.Request) *step.State {
	state, err := program.Run(b.Context(), req)
	if err != nil {
		b.Fatal(err)
	}
	if len(state.Resources) != c.resources {
		b.Fatalf("got %d resources, want %d", len(state.Resources), c.resources)
	}
	return state
}

func BenchmarkCompile(b *testing.B) {
	eachBenchCase(b, func(b *testing.B, c benchCase) {
		// The first compilation also builds what all later ones share.
		c.compile(b)
		for b.Loop() {
			c.compile(b)
		}
	})
}

// BenchmarkRun renders a composite whose resources exist, as most passes do.
func BenchmarkRun(b *testing.B) {
	eachBenchCase(b, func(b *testing.B, c benchCase) {
		program := c.compile(b)
		req := &step.Request{Reader: noSecrets{}, Resources: map[string]step.Object{}, Composite: step.Object{
			"apiVersion": c.spec.CompositeTypeRef.APIVersion,
			"kind":       c.spec.CompositeTypeRef.Kind,
			"metadata":   step.Object{"name": "stack", "labels": step.Object{"crossplane.io/composite": "stack"}},
			"spec":       workload.Claim("").Object["spec"],
		}}
		for name, r := range c.run(b, program, req).Resources {
			object.Set(r.Object, "stack-"+name, "metadata", "name")
			req.Resources[name] = r.Object
		}
		var state *step.State
		for b.Loop() {
			state = c.run(b, program, req)
		}
		if tier := object.String(state.Composite.Object, "status", "tier"); tier != workload.Tier {
			b.Errorf("got status.tier %q, want %q", tier, workload.Tier)
		}
	})
}
