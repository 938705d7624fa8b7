// Package breaking finds the stored objects that an edit of a CRD would hurt, and
// says which consent lets an edit of an XRD through. It tries the objects against
// the new schema, so an edit that only might hurt passes.
package breaking

import (
	"context"
	"regexp"
	"slices"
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

// A validator does to an object what the API server would under one schema.
type validator struct{ *xrd.Validators }

func newValidator(schema *extv1.JSONSchemaProps) (*validator, error) {
	compiled, err := xrd.NewValidators(schema, true)
	return &validator{compiled}, err
}

// newProblems says what the new schema does to an object, that the old one does not.
func newProblems(ctx context.Context, before, after *validator, obj map[string]any) []string {
	found := after.problems(ctx, obj)
	if len(found) == 0 {
		return nil
	}
	old := before.problems(ctx, obj)
	found = slices.DeleteFunc(found, func(o string) bool { return slices.Contains(old, o) })
	slices.Sort(found)
	return slices.Compact(found)
}

// isRemoved follows the path of a field that a schema prunes.
const isRemoved = " is removed"

var index = regexp.MustCompile(`\[\d+\]`)

// problems says what the schema removes from an object or refuses in it. Values and list
// indexes are left out, so that one change reads the same for every object that it hurts.
func (v *validator) problems(ctx context.Context, stored map[string]any) []string {
	obj := runtime.DeepCopyJSON(stored)
	var out []string
	for _, path := range pruning.PruneWithOptions(obj, v.Structural, true,
		structuralschema.UnknownFieldPathOptions{TrackUnknownFieldPaths: true}) {
		out = append(out, path+isRemoved)
	}
	defaulting.PruneNonNullableNullsWithoutDefaults(obj, v.Structural)
	defaulting.Default(obj, v.Structural)

	errs := append(validation.ValidateCustomResource(nil, obj, v.OpenAPI),
		listtype.ValidateListSetsAndMaps(nil, v.Structural, obj)...)
	// Rules cannot be evaluated over values of the wrong type.
	if !slices.ContainsFunc(errs, func(e *field.Error) bool { return e.Type == field.ErrorTypeTypeInvalid }) {
		broken, _ := v.Rules.Validate(ctx, nil, v.Structural, obj, nil, celconfig.RuntimeCELCostBudget)
		errs = append(errs, broken...)
	}
	for _, e := range errs {
		out = append(out, describe(e))
	}
	for i := range out {
		out[i] = index.ReplaceAllString(out[i], "[*]")
	}
	return out
}

func describe(e *field.Error) string {
	path, detail := strings.Replace(e.Field, "<nil>", "the object", 1), strings.TrimPrefix(e.Detail, e.Field+" in body ")
	switch {
	case e.Type == field.ErrorTypeRequired:
		return path + " is required"
	case e.Type == field.ErrorTypeTypeInvalid:
		// What follows the colon can be the value.
		detail, _, _ = strings.Cut(detail, ": ")
		return path + " " + detail
	case detail == "":
		detail = e.Type.String()
	}
	return path + " is narrowed (" + detail + ")"
}
