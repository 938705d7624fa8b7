package chart

import (
	"encoding/json"
	"maps"

	"github.com/pkg/errors"
	"sigs.k8s.io/yaml"

	"github.com/tenon-dev/tenon/cluster"
)

// Merge returns base with over laid on it, as Helm does with values files:
// mappings merge, and anything else replaces. It changes neither.
func Merge(base, over map[string]any) map[string]any {
	merged := make(map[string]any, len(base))
	maps.Copy(merged, base)
	for key, value := range over {
		below, isMap := merged[key].(map[string]any)
		if above, ok := value.(map[string]any); ok && isMap {
			value = Merge(below, above)
		}
		merged[key] = value
	}
	return merged
}

// complete lays values over the chart's, and checks the result.
func complete(values map[string]any) (map[string]any, error) {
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
	values = Merge(defaults, given)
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
