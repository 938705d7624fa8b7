package authored

import (
	"context"
	"strings"

	extv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	structuralschema "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/defaulting"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/listtype"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/pruning"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"
	celconfig "k8s.io/apiserver/pkg/apis/cel"

	"github.com/tenon-dev/tenon/internal/core/xrd"
)

// A Checker applies the API server's validation to the value of one field.
type Checker struct{ *xrd.Validators }

// NewChecker returns the Checker for a field's schema.
func NewChecker(s *extv1.JSONSchemaProps) (*Checker, error) {
	validators, err := xrd.NewValidators(s, s.XEmbeddedResource)
	return &Checker{validators}, err
}

// Check returns what the server would object to in the value, once it has its
// defaults. As on the server, CEL rules wait for the other keywords to hold.
func (c *Checker) Check(value any) (keywords, rules field.ErrorList) {
	value = runtime.DeepCopyJSONValue(value)
	for _, path := range pruning.PruneWithOptions(value, c.Structural, c.Structural.XEmbeddedResource,
		structuralschema.UnknownFieldPathOptions{TrackUnknownFieldPaths: true}) {
		keywords = append(keywords, field.Forbidden(field.NewPath(path), "unknown field"))
	}
	defaulting.Default(value, c.Structural)
	keywords = append(keywords, validation.ValidateCustomResource(nil, value, c.OpenAPI)...)
	// This check starts at an object, and the value may be the list itself.
	holder := &structuralschema.Structural{Properties: map[string]structuralschema.Structural{"self": *c.Structural}}
	keywords = append(keywords, listtype.ValidateListSetsAndMaps(nil, holder, map[string]any{"self": value})...)
	if len(keywords) > 0 || c.Rules == nil {
		return keywords, nil
	}
	rules, _ = c.Rules.Validate(context.Background(), nil, c.Structural, value, nil, celconfig.RuntimeCELCostBudget)
	return nil, rules
}

// Problem returns the server's first objection to a value, or "".
func (c *Checker) Problem(value any) string {
	keywords, rules := c.Check(value)
	first := ""
	for _, e := range append(keywords, rules...) {
		text := strings.TrimSpace(strings.Replace(e.Detail, " in body", "", 1))
		if text == "" || e.Type == field.ErrorTypeForbidden {
			text = e.Error()
		}
		if first == "" || text < first {
			first = text
		}
	}
	return first
}
