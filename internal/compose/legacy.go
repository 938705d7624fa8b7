package compose

import (
	"context"

	kjson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/validation/field"

	v1 "github.com/tenon-dev/tenon/apis/apiextensions/v1"
	"github.com/tenon-dev/tenon/apis/patch/v1beta1"
	"github.com/tenon-dev/tenon/internal/compose/patch"
	"github.com/tenon-dev/tenon/internal/compose/step"
)

// compileLegacy turns mode Resources into a pipeline, and also returns the step
// that holds its templates.
func compileLegacy(spec *v1.CompositionSpec, at *field.Path, report *step.Report) ([]stage, *patch.Step) {
	var stages []stage
	in := &v1beta1.Resources{Resources: spec.Resources, PatchSets: spec.PatchSets}
	if env := spec.Environment; env != nil {
		in.Environment = &v1beta1.Environment{Patches: env.Patches}
		stages = append(stages, stage{step: compileDefaultData(env, at.Child("environment"), report)})
	}
	templates := patch.CompileResources(in, at, report)
	return append(stages, stage{step: templates}), templates
}

// defaultData is a step that starts the environment.
type defaultData map[string]any

func compileDefaultData(env *v1.Environment, at *field.Path, report *step.Report) defaultData {
	if len(env.EnvironmentConfigs) > 0 {
		report.Warnf(at.Child("environmentConfigs"), "is not supported, and ignored; put the values in defaultData")
	}
	data := defaultData{}
	for key, raw := range env.DefaultData {
		var value any
		if err := kjson.Unmarshal(raw.Raw, &value); err != nil && len(raw.Raw) > 0 {
			report.Errorf(at.Child("defaultData").Key(key), "is not valid JSON: %v", err)
		}
		data[key] = value
	}
	return data
}

// Run implements step.Step.
func (d defaultData) Run(_ context.Context, _ *step.Request, state *step.State) error {
	state.Context[step.EnvironmentKey] = patch.Clone(map[string]any(d))
	return nil
}
