package policy

import (
	"testing"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/tenon-dev/tenon/internal/core/object"
)

// FuzzInputs checks that a rule reads nothing but the fields found in it: a
// change of any other field is let through without a new verdict.
func FuzzInputs(f *testing.F) {
	for _, text := range []string{
		"object.spec.a < 2 && has(object.spec.b)", "object['spec'].?c.orValue([]).all(object, object > .object.spec.a)",
		"size(object.spec) == 3", "object.spec[object.kind] == 1", "'b' in object.spec", "object.",
	} {
		f.Add(text)
	}
	obj := map[string]any{"kind": "a", "spec": map[string]any{"a": int64(1), "b": "x", "c": []any{int64(2)}}}
	f.Fuzz(func(t *testing.T, text string) {
		c, err := compileCondition(text)
		if err != nil {
			return
		}
		read := map[string]any{}
		for _, path := range c.inputs {
			if len(path) == 0 {
				return
			}
			// What leads to a field that is absent is read too.
			for len(path) > 1 && object.Value(obj, path...) == nil {
				path = path[:len(path)-1]
			}
			if value := object.Value(obj, path...); value != nil {
				object.Set(read, runtime.DeepCopyJSONValue(value), path...)
			}
		}
		want, wantErr := c.Holds(t.Context(), map[string]any{objectVariable: obj})
		if got, err := c.Holds(t.Context(), map[string]any{objectVariable: read}); wantErr == nil &&
			(err != nil || got != want) {
			t.Errorf("%s is %t, but on its inputs %v it is %t: %v", text, want, c.inputs, got, err)
		}
	})
}
