package rbac

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// FuzzTemplate checks that a template always gives the same kinds, that none
// would widen a role, and that no text hides the document before it.
func FuzzTemplate(f *testing.F) {
	f.Add("{{ if .a }}\napiVersion: a.org/v1\nkind: A\n{{ else }}\napiVersion: {{ .b }}\nkind: " +
		"'*'\n{{ end }}\n--- {apiVersion: v1, kind: Secret}")
	f.Add(`{{ define "a" }}kind: A{{ setResourceNameAnnotation "a" }}{{ end }}{{- range $i := .a }}{{ $b := 1 }}{{ template "a" }}{{ end }}`)
	f.Add("apiVersion: " + metaGroup + "/v1alpha1\nkind: ExtraResources\nrequirements:\n  a: {apiVersion: " +
		"'*/v1', kind: B}\n  b:\n    apiVersion: v1\n    kind: C")
	f.Add("apiVersion: protection.crossplane.io/v1beta1\nkind: Usage\nspec:\n  of:\n    apiVersion: v1\n    kind: " +
		"{{ with .a }}A{{ end }} # b")
	scan := func(text string) (u Uses) {
		in := &templateInput{Source: "Inline"}
		in.Inline.Template = "apiVersion: v1\nkind: First\n---\n#\n" + text
		u.goTemplate(in, field.NewPath("input"))
		return u
	}
	f.Fuzz(func(t *testing.T, text string) {
		u := scan(text)
		if diff := cmp.Diff(u, scan(text)); diff != "" {
			t.Errorf("two scans differ:\n%s", diff)
		}
		for _, use := range u.Kinds {
			if name := use.GVK.Group + use.GVK.Kind; use.GVK.Kind == "" || strings.ContainsAny(name, "*/ ") ||
				strings.Contains(name, computed) {
				t.Errorf("%q is taken for a kind", use.GVK)
			}
		}
		parses := !slices.ContainsFunc(u.Unknown, func(s string) bool { return strings.Contains(s, "does not parse") })
		if found := slices.ContainsFunc(u.Kinds, func(use Use) bool { return use.GVK.Kind == "First" }); found != parses {
			t.Errorf("got the kinds %v, and %q", u.Kinds, u.Unknown)
		}
	})
}
