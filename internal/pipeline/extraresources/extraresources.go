// Package extraresources is function-extra-resources: the step that puts
// objects of the cluster into the context.
package extraresources

import (
	"cmp"
	"context"

	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/util/validation/field"

	v1 "github.com/tenon-dev/tenon/apis/apiextensions/v1"
	"github.com/tenon-dev/tenon/internal/pipeline/lookup"
	"github.com/tenon-dev/tenon/internal/pipeline/step"
)

// ContextKey is where in the context extra resources go by default.
const ContextKey = "apiextensions.crossplane.io/extra-resources"

type input struct {
	step.InputHeader
	Spec struct {
		Context struct {
			Key string `json:"key"`
		} `json:"context"`
		ExtraResources []sourceInput        `json:"extraResources"`
		Policy         v1.EnvironmentPolicy `json:"policy"`
	} `json:"spec"`
}

type sourceInput struct {
	v1.EnvironmentSource
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Namespace  string `json:"namespace"`
	Into       string `json:"into"`
}

type extras struct {
	key     string
	sources []source
}

type source struct {
	into  string
	query *lookup.Query
}

// Compile compiles the step's input.
func Compile(raw []byte, at *field.Path, report *step.Report) step.Step {
	in := &input{}
	if !step.DecodeInput(raw, in, at, report) {
		return &extras{}
	}
	at = at.Child("spec")
	optional := lookup.IsOptional(in.Spec.Policy.Resolution, at.Child("policy", "resolution"), report)
	e := &extras{key: cmp.Or(in.Spec.Context.Key, ContextKey)}
	for i := range in.Spec.ExtraResources {
		s, at := &in.Spec.ExtraResources[i], at.Child("extraResources").Index(i)
		for name, value := range map[string]string{"apiVersion": s.APIVersion, "kind": s.Kind, "into": s.Into} {
			if value == "" {
				report.Errorf(at.Child(name), "is required: a source needs apiVersion, kind and into")
			}
		}
		of := step.Selector{APIVersion: s.APIVersion, Kind: s.Kind, Namespace: s.Namespace}
		query := lookup.Compile(&s.EnvironmentSource, lookup.Options{Of: of, Optional: optional, Multiple: true}, at, report)
		e.sources = append(e.sources, source{into: s.Into, query: query})
	}
	return e
}

// Run implements step.Step.
func (e *extras) Run(ctx context.Context, req *step.Request, state *step.State) error {
	lists, ok := state.Context[e.key].(map[string]any)
	if !ok {
		lists = map[string]any{}
	}
	for i, s := range e.sources {
		found, err := s.query.Find(ctx, req, state)
		if err != nil {
			return errors.Wrapf(err, "extraResources[%d]", i)
		}
		if len(found) == 0 && !s.query.Multiple {
			continue
		}
		list := make([]any, len(found))
		for j, obj := range found {
			list[j] = obj
		}
		lists[s.into] = list
	}
	state.Context[e.key] = lists
	return nil
}
