package pipeline

import (
	"k8s.io/apimachinery/pkg/util/validation/field"

	v1 "github.com/tenon-dev/tenon/apis/apiextensions/v1"
	"github.com/tenon-dev/tenon/apis/patch/v1beta1"
	"github.com/tenon-dev/tenon/internal/pipeline/envconfigs"
	"github.com/tenon-dev/tenon/internal/pipeline/patch"
	"github.com/tenon-dev/tenon/internal/pipeline/step"
)

// compileLegacy turns mode Resources into a pipeline, and also returns the step
// that holds its templates.
func compileLegacy(spec *v1.CompositionSpec, at *field.Path, report *step.Report) ([]stage, *patch.Step) {
	var stages []stage
	in := &v1beta1.Resources{Resources: spec.Resources, PatchSets: spec.PatchSets}
	if env := spec.Environment; env != nil {
		in.Environment = &v1beta1.Environment{Patches: env.Patches}
		stages = append(stages, stage{function: "environment", step: envconfigs.CompileLegacy(env, at.Child("environment"), report)})
	}
	checkPatchKeys(in, at, report)
	templates := patch.CompileResources(in, at, report)
	return append(stages, stage{function: "resources", step: templates}), templates
}
