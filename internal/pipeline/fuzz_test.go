package pipeline

import (
	"regexp"
	"testing"

	pkgv1 "github.com/tenon-dev/tenon/apis/pkg/v1"
)

// FuzzPackage checks that a built-in stands in only for a publisher's package
// of that very name, whatever its registry, tag and digest.
func FuzzPackage(f *testing.F) {
	for _, pkg := range []string{
		"xpkg.crossplane.io/crossplane-contrib/function-auto-ready:v0.5.0",
		"mirror.example.org:5000/a/upbound/function-go-templating:v1@sha256:00",
		"example.org/someone/function-auto-ready@upbound/function-auto-ready",
		"upbound/",
	} {
		f.Add(pkg)
	}
	reference := regexp.MustCompile(`(?s)^(?:[^@]*/)?(?:crossplane-contrib|upbound)/([^/:@]*)(?::[^/@]*)?(?:@.*)?$`)
	f.Fuzz(func(t *testing.T, pkg string) {
		fn := &pkgv1.Function{}
		fn.Spec.Package = pkg
		want := Placement{Location: Remote}
		if m := reference.FindStringSubmatch(pkg); m != nil && builtins[m[1]] != nil {
			want = Placement{Location: InProcess, Builtin: m[1]}
		}
		if got := Place("function-auto-ready", fn); got.Location != want.Location || got.Builtin != want.Builtin {
			t.Errorf("%q is placed as %+v, want %+v", pkg, got, want)
		}
	})
}
