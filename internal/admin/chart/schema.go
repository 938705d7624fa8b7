package chart

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/pkg/errors"
	openapierrors "k8s.io/kube-openapi/pkg/validation/errors"
	"k8s.io/kube-openapi/pkg/validation/spec"
	"k8s.io/kube-openapi/pkg/validation/strfmt"
	"k8s.io/kube-openapi/pkg/validation/validate"

	"github.com/tenon-dev/tenon/cluster"
)

// check reports every way in which values break the chart's schema. The
// validator knows neither $ref nor what came after draft 4, so the schema has none.
func check(values map[string]any) error {
	raw, err := cluster.Chart.ReadFile("chart/values.schema.json")
	if err != nil {
		return errors.Wrap(err, "cannot read the chart's schema")
	}
	schema := &spec.Schema{}
	if err := json.Unmarshal(raw, schema); err != nil {
		return errors.Wrap(err, "cannot parse the chart's schema")
	}
	var faults []string
	for _, err := range validate.NewSchemaValidator(schema, nil, "", strfmt.Default).Validate(values).Errors {
		faults = append(faults, describe(schema, err))
	}
	if len(faults) == 0 {
		return nil
	}
	slices.Sort(faults)
	return errors.Errorf("invalid values:\n  %s", strings.Join(slices.Compact(faults), "\n  "))
}

func describe(schema *spec.Schema, err error) string {
	var fault *openapierrors.Validation
	if !errors.As(err, &fault) || fault.Code() != openapierrors.UnallowedPropertyCode {
		return strings.TrimPrefix(strings.Replace(err.Error(), " in body", "", 1), ".")
	}
	name := strings.TrimPrefix(fmt.Sprintf("%s.%v", fault.Name, fault.Value), ".")
	return fmt.Sprintf("%s is unknown; the keys there are %s", name, strings.Join(keysAt(schema, fault.Name), ", "))
}

// keysAt returns the keys that the schema allows at a path such as a.b[0].
func keysAt(schema *spec.Schema, path string) []string {
	for _, step := range strings.FieldsFunc(path, func(r rune) bool { return r == '.' || r == '[' }) {
		if schema.Items != nil {
			schema = schema.Items.Schema
			continue
		}
		next := schema.Properties[step]
		schema = &next
	}
	return slices.Sorted(maps.Keys(schema.Properties))
}
