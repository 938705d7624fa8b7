package comptest

import (
	"strings"
	"testing"

	"github.com/tenon-dev/tenon/internal/kube/manifest"
)

// FuzzDecode checks that a test file is read, or refused with its place.
func FuzzDecode(f *testing.F) {
	for _, spec := range []string{
		`{cases: [{name: a, input: {spec: {size: s}}, expect: {resources: {a: {data: {b: c}}, b: null}, warnings: []}}]}`,
		`{cases: [{name: a, expct: {}}, {name: a}]}`, `{cases: [null, 1]}`, `{}`,
	} {
		f.Add(spec)
	}
	f.Fuzz(func(t *testing.T, spec string) {
		docs, _ := manifest.Reader{}.Parse("f.yaml",
			strings.NewReader("apiVersion: tenon.dev/v1alpha1\nkind: CompositionTest\nmetadata: {name: a}\nspec: "+spec))
		for _, doc := range docs {
			test, err := Decode(doc)
			if err == nil && test == nil || err != nil && !strings.HasPrefix(err.Error(), "f.yaml:") ||
				(err == nil) != (len(Problems(doc)) == 0) {
				t.Errorf("the test is %+v, the error %v, and the problems %v", test, err, Problems(doc))
			}
		}
	})
}
