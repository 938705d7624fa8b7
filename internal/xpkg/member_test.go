package xpkg

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	pkgv1 "github.com/tenon-dev/tenon/apis/pkg/v1"
)

func TestMayReplace(t *testing.T) {
	for name, c := range map[string]struct {
		next, old Member
		want      bool
	}{
		"one that it names":        {Member{Replaces: "x, old"}, Member{Name: "old"}, true},
		"one that names it too":    {Member{Name: "new", Replaces: "old"}, Member{Name: "old", Replaces: "new"}, false},
		"its automatic copy":       {Member{Package: "a/p:v2"}, Member{Package: "a/p:v1", Automatic: true}, true},
		"a copy that is declared":  {Member{Package: "a/p:v2"}, Member{Package: "a/p:v1"}, false},
		"another that's automatic": {Member{Package: "a/p:v2"}, Member{Package: "a/q:v1", Automatic: true}, false},
	} {
		if got := c.next.MayReplace(c.old); got != c.want {
			t.Errorf("%s: got %t", name, got)
		}
	}
}

func TestSubstitutesTakeNoNameForARepository(t *testing.T) {
	s := Substitutes{}
	s.Add(Member{Replaces: "named,a/old"}, "b.io/new")
	got := s.Apply([]pkgv1.Dependency{{Package: defaultRegistry + "/a/old"}, {Package: "named"}})
	want := []pkgv1.Dependency{{Package: "b.io/new"}, {Package: defaultRegistry + "/named"}}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}
