package manifest

import (
	"os"
	"strings"
	"testing"
)

func link(t *testing.T, target, path string) {
	t.Helper()
	if err := os.Symlink(target, path); err != nil {
		t.Fatal(err)
	}
}

func TestADanglingLinkInALinkedCheckoutIsNotOutside(t *testing.T) {
	tree{"repo/.git/config": "", "repo/s.yaml": shed}.enter(t)
	link(t, "repo", "checkout")
	link(t, "gone.yaml", "repo/link.yaml")
	if docs, err := Lenient.Read("checkout"); len(docs) != 1 || err != nil {
		t.Errorf("got %v, %v", docs, err)
	}
}

func TestLocate(t *testing.T) {
	const outside, ofGit = " is outside ", "Git's own"
	for _, tc := range []struct{ in, read, name, want string }{
		{".", "repo", "../apis/x.yaml", ""},
		{"repo/tests", "t.yaml", "../apis/x.yaml", ""},
		{"shortcut", ".", "../apis/x.yaml", ""},
		{".", "shortcut", "missing/a.snapshot", ""},
		{".", "repo", "../../out/x.yaml", outside},
		{".", "repo", "ROOT/out/x.yaml", outside},
		{".", "repo", "away/x.yaml", outside},
		{".", "repo", "away/missing/a.snapshot", outside},
		{".", "repo", "../.git/config", ofGit},
		{".", "repo", "../.git/missing", ofGit},
		// Without Git.
		{"plain", "tests", "../apis/x.yaml", ""},
		{"plain/tests", "t.yaml", "../apis/x.yaml", ""},
		{"out", "../plain/tests", "../apis/x.yaml", ""},
		{"out", "../plain", "../apis/x.yaml", ""},
		{"out", "../other", "../../apis/x.yaml", ""},
		{"plain/tests", ".", "../../out/x.yaml", outside},
		{"other/a/b", ".", "../x.yaml", outside},
	} {
		t.Run(tc.in+" "+tc.read+" "+tc.name, func(t *testing.T) {
			tree{
				"repo/.git/config": "", "repo/tests/t.yaml": shed, "repo/apis/x.yaml": "", "out/x.yaml": "",
				"plain/tests/t.yaml": shed, "other/a/b/t.yaml": shed,
			}.enter(t)
			link(t, "../../out", "repo/tests/away")
			link(t, "repo/tests", "shortcut")
			name := strings.ReplaceAll(tc.name, "ROOT", absolute("."))
			t.Chdir(absolute(tc.in))
			docs, err := Lenient.Read(tc.read)
			if err != nil || len(docs) != 1 {
				t.Fatalf("got %v, %v", docs, err)
			}
			_, err = docs[0].Locate(name)
			if (err == nil) != (tc.want == "") || err != nil && !strings.Contains(err.Error(), tc.want) {
				t.Errorf("got %v, want %q", err, tc.want)
			}
		})
	}
}
