package ordering

import (
	"strings"
	"testing"

	"github.com/crossplane/crossplane-runtime/v2/pkg/fieldpath"
)

// FuzzParam checks that --param puts its value at its path, as typed where the
// schema wants a string, and that an error leaves the value out.
func FuzzParam(f *testing.F) {
	for _, path := range []string{"version", "storage.size", "labels[a.b]", "list[0]", "a..b", ""} {
		f.Add(path, "1.10")
	}
	schema := map[string]any{"properties": map[string]any{"version": map[string]any{"type": "string"}}}
	f.Fuzz(func(t *testing.T, path, value string) {
		if strings.Contains(path, "=") {
			return
		}
		values, err := Parameters{Values: map[string]any{"storage": "a"}, Pairs: []string{path + "=" + value}}.resolve(schema)
		if err != nil {
			_, other := Parameters{Pairs: []string{path + "=another"}}.resolve(schema)
			if other == nil || other.Error() != err.Error() || !strings.HasPrefix(err.Error(), "--param") {
				t.Errorf("the error is %v, and with another value %v", err, other)
			}
			return
		}
		if got, err := fieldpath.Pave(values).GetValue(path); err != nil || path == "version" && got != value {
			t.Errorf("%s=%s gives %v: %v", path, value, values, err)
		}
	})
}
