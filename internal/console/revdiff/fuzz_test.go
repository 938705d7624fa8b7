package revdiff

import (
	"strings"
	"testing"
)

// Whatever stands before a Secret in a template, its value is masked and the template keeps its lines.
func FuzzMask(f *testing.F) {
	const value = "hunter2"
	for _, seed := range []string{
		"", "kind: ConfigMap\ndata:\n  a: b\n---", "{{ if .a }}", "password: |\n  a", "\t# data:\r", "url: https://a:b@c",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, before string) {
		if strings.Contains(before, value) {
			return
		}
		text := before + "\nkind: Secret\nstringData:\n  a: " + value + "\n"
		got := (&masker{ids: map[string]int{}}).text(text)
		if strings.Contains(got, value) || strings.Count(got, "\n") != strings.Count(text, "\n") {
			t.Errorf("%q is masked as %q", text, got)
		}
	})
}
