package xrd

import (
	"slices"

	"github.com/pkg/errors"
	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	extv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	structuralschema "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/defaulting"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/pruning"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/tenon-dev/tenon/internal/core/object"
)

const refusesConditions = "it would refuse the conditions that Tenon writes before the Composition has set the status"

// allowConditions makes a valid schema accept a status that has only Tenon's own fields. Otherwise an object
// could not report why its Composition has not set the other fields. Each keyword is tested against such
// statuses. A failing CEL rule is rewritten to apply only once its fields are set. Any other failing keyword
// is left out, with a warning.
func allowConditions(root *extv1.JSONSchemaProps, path *field.Path) ([]Omission, error) {
	status := root.Properties["status"]
	if len(status.Required)+len(status.AllOf)+len(status.AnyOf)+len(status.OneOf)+len(status.XValidations) == 0 &&
		status.MinProperties == nil && status.Not == nil && !slices.ContainsFunc(root.XValidations, readsStatus) {
		return nil, nil
	}
	// The rules are tested one at a time, so the probe's schema has none.
	bare := root.DeepCopy()
	dropRules(bare)
	structural, _, err := structuralOf(bare)
	if err != nil {
		return nil, errors.Wrap(err, path.String())
	}
	t := newStatusProbe(structural)
	at := path.Child("properties").Key("status")
	warnings := slices.Concat(t.dropBlockingKeywords(&status, at), t.guardStatusRules(&status, at),
		t.guardRootRules(root, path))
	root.Properties["status"] = status
	return warnings, nil
}

func dropRules(s *extv1.JSONSchemaProps) {
	s.XValidations = nil
	eachChild(s, dropRules)
}

// A statusProbe tries the keywords of a schema on statuses that only Tenon has written.
type statusProbe struct {
	root, status *structuralschema.Structural
	// statuses are those of one object, in the order in which they are written.
	statuses []map[string]any
}

func newStatusProbe(root *structuralschema.Structural) statusProbe {
	status := root.Properties["status"]
	conditions := func(state string, types ...string) (list []any) {
		for _, name := range types {
			list = append(list, map[string]any{
				"type": name, "status": state, "reason": "Reason" + state, "lastTransitionTime": "2000-01-01T00:00:00Z",
			})
		}
		return list
	}
	t := statusProbe{root: root, status: &status, statuses: []map[string]any{
		{object.FieldConditions: conditions(object.False, object.TypeSynced)},
		{object.FieldConditions: conditions(object.False, object.TypeSynced, object.TypeReady, object.TypeCompositeSynced)},
		{
			object.FieldConditions:          conditions(object.True, object.TypeSynced, object.TypeReady, "Custom"),
			object.FieldClaimConditionTypes: []any{"Custom"},
			object.FieldConnectionDetails:   map[string]any{"lastPublishedTime": "2000-01-01T00:00:00Z"},
		},
	}}
	for _, s := range t.statuses {
		pruning.Prune(s, t.status, false)
		defaulting.Default(s, t.status)
	}
	return t
}

// dropBlockingKeywords removes the OpenAPI keywords of status that refuse the conditions.
func (t statusProbe) dropBlockingKeywords(status *extv1.JSONSchemaProps, at *field.Path) (warnings []Omission) {
	refuses := func(keyword *field.Path, only extv1.JSONSchemaProps) bool {
		refused := !t.accepts(&only)
		if refused {
			warnings = append(warnings, leftOut(keyword, refusesConditions))
		}
		return refused
	}
	var required []string
	for i, name := range status.Required {
		if !refuses(at.Child("required").Index(i), extv1.JSONSchemaProps{Required: []string{name}}) {
			required = append(required, name)
		}
	}
	status.Required = required
	if refuses(at.Child("minProperties"), extv1.JSONSchemaProps{MinProperties: status.MinProperties}) {
		status.MinProperties = nil
	}
	if refuses(at.Child("allOf"), extv1.JSONSchemaProps{AllOf: status.AllOf}) {
		status.AllOf = nil
	}
	if refuses(at.Child("anyOf"), extv1.JSONSchemaProps{AnyOf: status.AnyOf}) {
		status.AnyOf = nil
	}
	if refuses(at.Child("oneOf"), extv1.JSONSchemaProps{OneOf: status.OneOf}) {
		status.OneOf = nil
	}
	if refuses(at.Child("not"), extv1.JSONSchemaProps{Not: status.Not}) {
		status.Not = nil
	}
	return warnings
}

func (t statusProbe) accepts(schema *extv1.JSONSchemaProps) bool {
	internal := &apiextensions.JSONSchemaProps{}
	if extv1.Convert_v1_JSONSchemaProps_To_apiextensions_JSONSchemaProps(schema, internal, nil) != nil {
		return false
	}
	validator, _, err := validation.NewSchemaValidator(internal)
	return err == nil && !slices.ContainsFunc(t.statuses, func(status map[string]any) bool {
		return len(validation.ValidateCustomResource(nil, status, validator)) > 0
	})
}
