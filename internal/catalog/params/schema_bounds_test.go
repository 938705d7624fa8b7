package params

import (
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/runtime"
)

func TestASchemaThatReferencesMultiplyIsLeftToTheBroker(t *testing.T) {
	for name, definition := range map[string]string{
		"a long enum":     `{"enum": ["` + strings.Repeat("x", 100_000) + `"]}`,
		"a long name":     `{"properties": {"` + strings.Repeat("x", 100_000) + `": {}}}`,
		"a large pattern": `{"pattern": "` + strings.Repeat("a{1000}", 10) + `"}`,
	} {
		for uses, want := range map[int]bool{2: true, 200: false} {
			schema := `{"definitions": {"d": ` + definition + `}, "allOf": [` + strings.Repeat(`{"$ref": "#/definitions/d"},`, uses) + `{}]}`
			if got := compile(&runtime.RawExtension{Raw: []byte(schema)}) != nil; got != want {
				t.Errorf("%s, used %d times: compiled is %t", name, uses, got)
			}
		}
	}
}
