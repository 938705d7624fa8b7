// Package patch is the patch-and-transform language, as a step of a pipeline.
// It has two dialects: that of a Composition's own spec.resources, and that of
// function-patch-and-transform's input.
package patch

import (
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	v1 "github.com/tenon-dev/tenon/apis/apiextensions/v1"
	"github.com/tenon-dev/tenon/apis/patch/v1beta1"
	"github.com/tenon-dev/tenon/internal/pipeline/step"
)

// A Dialect is one of the two variants of the language.
type Dialect int

// The dialects.
const (
	// Function is the dialect of a pipeline step's input.
	Function Dialect = iota
	// Legacy is the dialect of mode Resources.
	Legacy
)

// CompileInput compiles the JSON input of a pipeline step, which is found at
// the given path of its Composition. Problems go to the report.
func CompileInput(input []byte, at *field.Path, report *step.Report) *Step {
	in := &v1beta1.Resources{}
	if !step.DecodeInput(input, in, at, report) {
		return &Step{}
	}
	c := &compiler{Report: report, dialect: Function}
	// Without this, a misspelled "resources" would delete every resource.
	if len(in.Resources) == 0 && len(deref(in.Environment).Patches) == 0 {
		c.Errorf(at.Child("resources"), "is required: list at least one resource or environment patch")
	}
	s := c.step(in, at)
	s.secret = c.secretRef(deref(in.WriteConnectionSecretToRef), at.Child("writeConnectionSecretToRef"))
	return s
}

// InputOf returns the templates and patches of a Composition in mode Resources, as a step's input.
func InputOf(spec *v1.CompositionSpec) *v1beta1.Resources {
	in := &v1beta1.Resources{Resources: spec.Resources, PatchSets: spec.PatchSets}
	if spec.Environment != nil {
		in.Environment = &v1beta1.Environment{Patches: spec.Environment.Patches}
	}
	return in
}

// CompileResources compiles the templates of mode Resources. at is the path of
// the Composition's spec.
func CompileResources(in *v1beta1.Resources, at *field.Path, report *step.Report) *Step {
	c := &compiler{Report: report, dialect: Legacy}
	if len(in.Resources) == 0 {
		c.Errorf(at.Child("resources"), "is required in mode Resources: list at least one resource, or use a pipeline")
	}
	return c.step(in, at)
}

type compiler struct {
	*step.Report
	dialect Dialect
	sets    map[string][]patch
	// total counts the templates' patches so far.
	total int
}

func (c *compiler) step(in *v1beta1.Resources, at *field.Path) *Step {
	s := &Step{dialect: c.dialect}
	s.environment = c.patches(deref(in.Environment).Patches, environmentRoutes, at.Child("environment", "patches"))
	c.patchSets(in, at.Child("patchSets"))
	s.templates, s.positional = c.templates(in.Resources, at.Child("resources"))
	s.noteArrays(s.environment)
	for i := range s.templates {
		s.noteArrays(s.templates[i].patches)
	}
	return s
}

// addReport adds the problems of another report. If tolerated is set, its errors become warnings.
func (c *compiler) addReport(inner *step.Report, tolerated bool) {
	c.Warnings = append(c.Warnings, inner.Warnings...)
	if tolerated {
		c.Warnings = append(c.Warnings, inner.Errors...)
		return
	}
	c.Errors = append(c.Errors, inner.Errors...)
}

// require reports a missing field, and returns whether it is present.
func (c *compiler) require(present bool, at *field.Path, forType any) bool {
	if !present {
		c.Errorf(at, "is required for type %s: set it, or choose another type", forType)
	}
	return present
}

// unknown reports a value that is not among the choices.
func (c *compiler) unknown(at *field.Path, value any, choices string) {
	if sprint(value) == "" {
		c.Errorf(at, "is required: use %s", choices)
		return
	}
	c.Errorf(at, "%q is unknown: use %s", value, choices)
}

// warnFailsWhenSet reports a mistake that does no harm until its patch has a value to write. Crossplane runs
// such Compositions, so it is a warning.
func (c *compiler) warnFailsWhenSet(at *field.Path, err error) {
	c.Warnf(at, "%v; the patch fails whenever its source is set", err)
}

// when returns value if the condition holds, and else the zero value. With
// cmp.Or it infers an omitted type from the fields that are set.
func when[T any](condition bool, value T) T {
	if !condition {
		var zero T
		return zero
	}
	return value
}

func deref[T any](p *T) T { return ptr.Deref(p, *new(T)) }
