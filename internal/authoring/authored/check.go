package authored

import (
	"context"
	"strings"

	"github.com/pkg/errors"
	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	extv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	structuralschema "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/defaulting"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/listtype"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/pruning"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"
	celconfig "k8s.io/apiserver/pkg/apis/cel"

	"github.com/tenon-dev/tenon/internal/pipeline/expr"
)

// A Checker applies the API server's validation to the value of one field.
type Checker struct {
	structural *structuralschema.Structural
	keywords   validation.SchemaValidator
	rules      *cel.Validator
	isObject   bool
}

// NewChecker returns the Checker for a field's schema.
func NewChecker(s *extv1.JSONSchemaProps) (*Checker, error) {
	if err := expr.GuardKubernetes(); err != nil {
		return nil, err
	}
	internal := &apiextensions.JSONSchemaProps{}
	if err := extv1.Convert_v1_JSONSchemaProps_To_apiextensions_JSONSchemaProps(s, internal, nil); err != nil {
		return nil, errors.Wrap(err, "cannot convert the schema")
	}
	structural, err := structuralschema.NewStructural(internal)
	if err != nil {
		return nil, errors.Wrap(err, "the schema is not structural")
	}
	keywords, _, err := validation.NewSchemaValidator(internal)
	if err != nil {
		return nil, errors.Wrap(err, "cannot read the schema")
	}
	rules := cel.NewValidator(structural, s.XEmbeddedResource, celconfig.PerCallLimit)
	return &Checker{structural: structural, keywords: keywords, rules: rules, isObject: s.XEmbeddedResource}, nil
}

// Check returns what the server would object to in the value, once it has its
// defaults. As on the server, CEL rules wait for the other keywords to hold.
func (c *Checker) Check(value any) (keywords, rules field.ErrorList) {
	value = runtime.DeepCopyJSONValue(value)
	for _, path := range pruning.PruneWithOptions(value, c.structural, c.isObject, structuralschema.UnknownFieldPathOptions{TrackUnknownFieldPaths: true}) {
		keywords = append(keywords, field.Forbidden(field.NewPath(path), "unknown field"))
	}
	defaulting.Default(value, c.structural)
	keywords = append(keywords, validation.ValidateCustomResource(nil, value, c.keywords)...)
	// This check starts at an object, and the value may be the list itself.
	holder := &structuralschema.Structural{Properties: map[string]structuralschema.Structural{"self": *c.structural}}
	keywords = append(keywords, listtype.ValidateListSetsAndMaps(nil, holder, map[string]any{"self": value})...)
	if len(keywords) > 0 || c.rules == nil {
		return keywords, nil
	}
	rules, _ = c.rules.Validate(context.Background(), nil, c.structural, value, nil, celconfig.RuntimeCELCostBudget)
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
