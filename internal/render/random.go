package render

import (
	"bytes"
	"encoding/base64"

	"github.com/tenon-dev/tenon/internal/compose/step"
	"github.com/tenon-dev/tenon/internal/resource"
)

// Random stands for text that a step makes up afresh on each run, such as a new
// password. In a Secret's data it is in base64, like any other value.
const Random = "<random>"

// markRandom replaces the text that differs between two runs on one request.
func markRandom(state, again *step.State) {
	for name, r := range state.Resources {
		other := again.Resources[name]
		if other == nil {
			continue
		}
		steady(r.Object, other.Object)
		if data := resource.Map(r.Object, "data"); IsSecret(r.Object) {
			for key, value := range data {
				if value == Random {
					data[key] = base64.StdEncoding.EncodeToString([]byte(Random))
				}
			}
		}
	}
	steady(state.Composite.Object, again.Composite.Object)
	steady(state.Context, again.Context)
	for key, value := range state.Composite.ConnectionDetails {
		if !bytes.Equal(value, again.Composite.ConnectionDetails[key]) {
			state.Composite.ConnectionDetails[key] = []byte(Random)
		}
	}
}

// steady edits and returns value.
func steady(value, other any) any {
	switch v := value.(type) {
	case map[string]any:
		o, _ := other.(map[string]any)
		for name := range v {
			v[name] = steady(v[name], o[name])
		}
	case []any:
		o, _ := other.([]any)
		for i := range min(len(v), len(o)) {
			v[i] = steady(v[i], o[i])
		}
	case string:
		if o, ok := other.(string); ok && o != v {
			return Random
		}
	}
	return value
}
