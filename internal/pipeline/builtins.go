package pipeline

import (
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/tenon-dev/tenon/internal/pipeline/autoready"
	"github.com/tenon-dev/tenon/internal/pipeline/envconfigs"
	"github.com/tenon-dev/tenon/internal/pipeline/extraresources"
	"github.com/tenon-dev/tenon/internal/pipeline/gotemplate"
	"github.com/tenon-dev/tenon/internal/pipeline/patch"
	"github.com/tenon-dev/tenon/internal/pipeline/sequencer"
	"github.com/tenon-dev/tenon/internal/pipeline/step"
)

// GraphFunction is the name of the typed graph step. It is Tenon's own, so no
// package stands for it.
const GraphFunction = "function-graph"

// A builtin compiles a step's JSON input, which is found at the given path.
type builtin func(input []byte, at *field.Path, report *step.Report) step.Step

// builtins holds the published functions that run in process, by well-known name.
var builtins = map[string]builtin{
	"function-auto-ready":          autoready.Compile,
	"function-environment-configs": envconfigs.Compile,
	"function-extra-resources":     extraresources.Compile,
	"function-go-templating":       gotemplate.Compile,
	"function-sequencer":           sequencer.Compile,
	"function-patch-and-transform": func(input []byte, at *field.Path, report *step.Report) step.Step {
		return patch.CompileInput(input, at, report)
	},
}
