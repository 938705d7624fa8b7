package chart

import (
	"encoding/json"

	"github.com/pkg/errors"
	"helm.sh/helm/v4/pkg/strvals"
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
	raw, err := cluster.Chart.ReadFile("chart/values.yaml")
	if err != nil {
		return nil, errors.Wrap(err, "cannot read the chart's values")
	}
	var defaults, given map[string]any
	if err := yaml.Unmarshal(raw, &defaults); err != nil {
		return nil, errors.Wrap(err, "cannot parse the chart's values")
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
