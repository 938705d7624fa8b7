package deletion

import (
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/tenon-dev/tenon/internal/core/object"
)

// A printed line is YAML that consents to its own resources, and whatever their names, to no other change.
func FuzzConsent(f *testing.F) {
	f.Add("replica|disk/a|orders-db", "orders")
	f.Add("a1|b2|c-3|d-4|e.5|f_6|g/7|#0|", "")
	f.Add("x@00000000 *|\"\n,é\xff", "*")
	f.Fuzz(func(t *testing.T, list, claim string) {
		const change, other = "3f9a1c2b", "00000000"
		names, printed := strings.Split(list, "|"), Consent{}
		for _, name := range names {
			printed.Add(change, name, claim)
		}
		var annotations map[string]string
		if err := yaml.Unmarshal([]byte(printed.Line()), &annotations); err != nil {
			t.Fatalf("%s: %v", printed.Line(), err)
		}
		read := ParseConsent(annotations[object.AnnotationAllowDataLoss])
		for _, name := range names {
			if !read.Covers(name, change) || len(read) != 1 {
				t.Errorf("%s is not for %q under this change alone", printed.Line(), name)
			}
			if !strings.Contains(list, "@"+other) && ParseConsent(list).Covers(name, other) {
				t.Errorf("%q consents to a change that it does not name", list)
			}
		}
	})
}
