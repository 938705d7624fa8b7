package compose

import (
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/tenon-dev/tenon/internal/compose/patch"
	"github.com/tenon-dev/tenon/internal/compose/step"
)

// A builtin compiles a step's JSON input, which is found at the given path.
type builtin func(input []byte, at *field.Path, report *step.Report) step.Step

// builtins holds the functions that run in process, by well-known name.
var builtins = map[string]builtin{
	"function-patch-and-transform": func(input []byte, at *field.Path, report *step.Report) step.Step {
		return patch.CompileInput(input, at, report)
	},
}
