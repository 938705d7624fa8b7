// Package envconfigs is the step that merges EnvironmentConfigs into the
// environment: function-environment-configs, and spec.environment of mode
// Resources.
package envconfigs

import (
	"context"
	"encoding/json"

	"github.com/pkg/errors"
	kjson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/validation/field"

	v1 "github.com/tenon-dev/tenon/apis/apiextensions/v1"
	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/pipeline/lookup"
	"github.com/tenon-dev/tenon/internal/pipeline/patch"
	"github.com/tenon-dev/tenon/internal/pipeline/step"
)

var configKind = step.Selector{APIVersion: "apiextensions.crossplane.io/v1beta1", Kind: "EnvironmentConfig"}

type input struct {
	step.InputHeader
	Spec spec `json:"spec"`
}

type spec struct {
	DefaultData        map[string]any       `json:"defaultData"`
	EnvironmentConfigs []sourceInput        `json:"environmentConfigs"`
	Policy             v1.EnvironmentPolicy `json:"policy"`
}

type sourceInput struct {
	v1.EnvironmentSource
	ToFieldPath string `json:"toFieldPath"`
}

type configs struct {
	defaults step.Object
	sources  []source
}

type source struct {
	query *lookup.Query
	// to is where the data goes, and nil for the root.
	to *patch.Path
}

// Compile compiles the input of function-environment-configs.
func Compile(raw []byte, at *field.Path, report *step.Report) step.Step {
	in := &input{}
	if len(raw) > 0 && !step.DecodeInput(raw, in, at, report) {
		return &configs{}
	}
	return compile(&in.Spec, at.Child("spec"), report)
}

// CompileLegacy compiles the spec.environment of mode Resources, less its
// patches.
func CompileLegacy(env *v1.Environment, at *field.Path, report *step.Report) step.Step {
	in := &spec{}
	raw, err := json.Marshal(env)
	if err == nil {
		err = kjson.Unmarshal(raw, in)
	}
	if err != nil {
		report.Errorf(at, "cannot be read: %v", err)
	}
	return compile(in, at, report)
}

func compile(in *spec, at *field.Path, report *step.Report) *configs {
	if in.Policy.Resolve == "IfNotPresent" {
		report.Warnf(at.Child("policy", "resolve"), "is ignored: EnvironmentConfigs are selected afresh whenever they change")
	}
	optional := lookup.IsOptional(in.Policy.Resolution, at.Child("policy", "resolution"), report)
	c := &configs{defaults: in.DefaultData}
	for i := range in.EnvironmentConfigs {
		e, at := &in.EnvironmentConfigs[i], at.Child("environmentConfigs").Index(i)
		s := source{
			query: lookup.Compile(&e.EnvironmentSource, lookup.Options{Of: configKind, Optional: optional}, at, report),
		}
		if e.ToFieldPath != "" {
			s.to = new(patch.CompilePath(e.ToFieldPath, at.Child("toFieldPath"), report))
		}
		c.sources = append(c.sources, s)
	}
	return c
}

// Run implements step.Step.
func (c *configs) Run(ctx context.Context, req *step.Request, state *step.State) error {
	incoming, err := patch.Environment(state)
	if err != nil {
		return err
	}
	env := object.MergeInto(object.Clone(c.defaults), object.Clone(incoming), object.MergeRules{})
	for i, s := range c.sources {
		found, err := s.query.Find(ctx, req, state)
		if err != nil {
			return errors.Wrapf(err, "environmentConfigs[%d]", i)
		}
		for _, config := range found {
			data, ok := config["data"].(map[string]any)
			if !ok {
				continue
			}
			if s.to != nil {
				placed := step.Object{}
				if err := s.to.Set(placed, data); err != nil {
					return errors.Wrapf(err, "environmentConfigs[%d]: toFieldPath", i)
				}
				data = placed
			}
			env = object.MergeInto(env, data, object.MergeRules{})
		}
	}
	state.Context[step.EnvironmentKey] = env
	return nil
}
