package chart

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/pkg/errors"
	"helm.sh/helm/v4/pkg/strvals"
	openapierrors "k8s.io/kube-openapi/pkg/validation/errors"
	"k8s.io/kube-openapi/pkg/validation/spec"
	"k8s.io/kube-openapi/pkg/validation/strfmt"
	"k8s.io/kube-openapi/pkg/validation/validate"
	"sigs.k8s.io/yaml"

	"github.com/tenon-dev/tenon/cluster"
	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/kube/manifest"
)

// Values are the sources of a user's values. As with Helm, later ones win.
type Values struct {
	Files          []string
	Set, SetString []string
}

// Read returns the merged values.
func (v Values) Read(reader manifest.Reader) (map[string]any, error) {
	values := map[string]any{}
	for _, path := range v.Files {
		fields, err := reader.ReadFields(path)
		if err != nil {
			return nil, err
		}
		values = object.Merge(values, fields, object.MergeRules{})
	}
	for _, text := range v.Set {
		if err := strvals.ParseInto(text, values); err != nil {
			return nil, errors.Wrap(err, "cannot read --set")
		}
	}
	for _, text := range v.SetString {
		if err := strvals.ParseIntoString(text, values); err != nil {
			return nil, errors.Wrap(err, "cannot read --set-string")
		}
	}
	return values, nil
}

// withDefaults merges values into the chart's, and checks the result.
func withDefaults(values map[string]any) (map[string]any, error) {
	var defaults, given map[string]any
	raw, err := cluster.Chart.ReadFile("chart/values.yaml")
	if err := cmp.Or(err, yaml.Unmarshal(raw, &defaults)); err != nil {
		return nil, errors.Wrap(err, "cannot read the chart's values")
	}
	// Through JSON, the values get the types that Helm gives them, and are a copy.
	if raw, err = json.Marshal(values); err == nil {
		err = json.Unmarshal(raw, &given)
	}
	if err != nil {
		return nil, errors.Wrap(err, "cannot use the values")
	}
	values = object.Merge(defaults, given, object.MergeRules{})
	removeNulls(values, defaults)
	return values, check(values)
}

// removeNulls takes out the defaults that are set to null.
func removeNulls(values, defaults map[string]any) {
	for key, value := range defaults {
		if values[key] == nil {
			delete(values, key)
		}
		inner, _ := values[key].(map[string]any)
		if value, ok := value.(map[string]any); ok {
			removeNulls(inner, value)
		}
	}
}

// check reports every way in which values break the chart's schema. The
// validator knows neither $ref nor what came after draft 4, so the schema has none.
func check(values map[string]any) error {
	schema := &spec.Schema{}
	raw, err := cluster.Chart.ReadFile("chart/values.schema.json")
	if err := cmp.Or(err, json.Unmarshal(raw, schema)); err != nil {
		return errors.Wrap(err, "cannot read the chart's schema")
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
