// Package protocol holds what the built-in steps take from the function
// protocol, so that they behave as the functions they stand in for.
package protocol

import (
	"time"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/tenon-dev/tenon/internal/pipeline/step"
)

// minTTL keeps a TTL from making a composite render without pause.
const minTTL = time.Second

// A Header holds the fields that every input may have. The step's function
// says how to read an input, so their values do not matter.
type Header struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Metadata   any    `json:"metadata"`
}

// CompileTTL parses an input's optional time to live.
func CompileTTL(text string, at *field.Path, report *step.Report) time.Duration {
	if text == "" {
		return 0
	}
	ttl, err := time.ParseDuration(text)
	if err != nil {
		report.Errorf(at, "%q is not a duration: write it like 90s or 5m", text)
	}
	return ttl
}

// RenderAgain asks for another pass after ttl, unless that is not positive or a
// step has asked for an earlier one.
func RenderAgain(state *step.State, ttl time.Duration) {
	if ttl > 0 && (state.TTL == 0 || ttl < state.TTL) {
		state.TTL = max(ttl, minTTL)
	}
}

// Object returns a deep copy of obj as a function would receive it, with every
// number a float64. It is never nil.
func Object(obj step.Object) map[string]any {
	out := make(map[string]any, len(obj))
	for key, e := range obj {
		out[key] = withFloats(e)
	}
	return out
}

func withFloats(value any) any {
	switch v := value.(type) {
	case map[string]any:
		return Object(v)
	case []any:
		out := make([]any, len(v))
		for i, e := range v {
			out[i] = withFloats(e)
		}
		return out
	case int64:
		return float64(v)
	}
	return value
}
