package validate

import (
	"iter"
	"maps"
	"slices"
	"strings"

	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/util/validation/field"

	v1 "github.com/tenon-dev/tenon/apis/apiextensions/v1"
	pkgv1 "github.com/tenon-dev/tenon/apis/pkg/v1"
	"github.com/tenon-dev/tenon/internal/core/suggest"
	"github.com/tenon-dev/tenon/internal/kube/manifest"
	"github.com/tenon-dev/tenon/internal/pipeline"
	"github.com/tenon-dev/tenon/internal/pipeline/step"
)

// reportUncheckedFunction notes a function that is not built in, or warns if its name looks misspelt. Its
// Function may be in the cluster even if the files lack it.
func (c *composition) reportUncheckedFunction(name string, at *field.Path) {
	embedded, inProject := c.cluster.EmbeddedFunctions()[name]
	if embedded.Templates != nil {
		return
	}
	if c.cluster.Function(name) == nil && !inProject {
		names := append(pipeline.BuiltinFunctionNames(), slices.Sorted(maps.Keys(c.cluster.EmbeddedFunctions()))...)
		for _, fn := range c.cluster.Functions {
			names = append(names, fn.Value.Name)
		}
		if near := suggest.Nearest(name, names); near != "" {
			c.reportAt(Warning, at, problemf("%q is neither built in nor a Function among the files", name).suggesting(near))
			return
		}
	}
	c.noteOnce(c.doc, at.String(), problemf("the input of %s is not checked, because the function is not built in", name))
}

// compile reports what the engine would say of the Composition.
func (c *composition) compile(stages []stage) {
	found := reportOf(pipeline.Compile(c.spec, c.functions()))
	// checkGraph says more of a kind that is not known, and says it once.
	found.Warnings = slices.DeleteFunc(found.Warnings, func(p step.Problem) bool {
		return strings.HasSuffix(p.Path, "].template.kind")
	})
	for severity, p := range c.unreported(c.doc, found) {
		c.report(c.doc, severity, p.Path, c.withSuggestion(p, stages))
	}
}

// reportOf takes the results of a compiler.
func reportOf(program *pipeline.Program, err error) *step.Report {
	found := &step.Report{}
	if failure := new(pipeline.CompileError); errors.As(err, &failure) {
		found.Errors, found.Warnings = failure.Problems, failure.Warnings
	} else if err == nil {
		found.Warnings = program.WarningsByField()
	}
	return found
}

// unreported yields a compiler's problems, apart from those in a field that had an error before.
func (r *run) unreported(doc manifest.Document, found *step.Report) iter.Seq2[Severity, step.Problem] {
	// Problems may share a field, so each is judged against the server's errors alone.
	known := r.faulty.Clone()
	return func(yield func(Severity, step.Problem) bool) {
		for severity, problems := range map[Severity][]step.Problem{Error: found.Errors, Warning: found.Warnings} {
			for _, p := range problems {
				if !known.Has(faultyField{doc.File, doc.Line, p.Path, doc.ChangedBy}) && !yield(severity, p) {
					return
				}
			}
		}
	}
}

func (c *composition) functions() *pipeline.Functions {
	return &pipeline.Functions{
		Get:       c.function,
		Remote:    func(*v1.PipelineStep, *field.Path, *step.Report) step.Step { return nil },
		Schemas:   c.cluster,
		Templates: c.cluster.Templates,
	}
}

// function takes a Function that the files lack to be in the cluster.
func (c *composition) function(name string) *pkgv1.Function {
	fn := c.cluster.Function(name)
	if fn == nil && pipeline.Place(name, nil).Location == pipeline.Nowhere {
		return &pkgv1.Function{}
	}
	return fn
}

func (c *composition) withSuggestion(p step.Problem, stages []stage) problem {
	out := fromMessage(c.doc, p.Path, p.Message)
	// The message has room for only some of the patch sets.
	for _, s := range stages {
		if s.templates == nil || !strings.HasPrefix(p.Path, s.at.String()+".") ||
			!strings.HasSuffix(p.Path, ".patchSetName") {
			continue
		}
		var names []string
		for _, set := range s.templates.PatchSets {
			names = append(names, set.Name)
		}
		_, value, _ := manifest.Follow(c.doc.Object.Object, p.Path)
		if name, ok := value.(string); ok {
			out.suggestion = suggest.Likeliest(name, names)
		}
	}
	return out
}
