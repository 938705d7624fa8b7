package cli

import (
	"io"
	"strings"
	"testing"

	"github.com/tenon-dev/tenon/internal/core/object"
)

// The object that tenon move, trace and rotate act on is all of what was typed.
func FuzzObject(f *testing.F) {
	for _, seed := range []string{"database/orders", "database orders", "a/", "a/b/c", "a/b c", ""} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, line string) {
		args := strings.Split(line, " ")
		kind, name, err := parseObject(args)
		if err == nil && (kind == "" || name == "" || strings.Contains(kind+name, "/") ||
			kind+"/"+name != strings.Join(args, "/")) {
			t.Errorf("%q is read as kind %q and name %q", args, kind, name)
		}
	})
}

// Each source of an import is the flag that gave it, and no resource has two.
func FuzzImportSources(f *testing.F) {
	f.Add("database=orders", "settings=databases/legacy")
	f.Add("a=b=c", "a=d")
	f.Add("=a", "b=")
	f.Fuzz(func(t *testing.T, external, obj string) {
		got, err := (&importFlags{externals: []string{external}, objects: []string{obj}}).sources()
		if err != nil {
			return
		}
		for i, pair := range []string{external, obj} {
			if s := got[i]; s.Resource+"="+s.Name != pair || s.Name == "" || s.External != (i == 0) ||
				s.Resource == got[1-i].Resource {
				t.Errorf("%q is read as %+v", pair, s)
			}
		}
	})
}

// No file leads an import out of the namespace that the user has named.
func FuzzImportFile(f *testing.F) {
	const claim = "apiVersion: a.io/v1\nkind: Database\nmetadata:\n  name: orders\n"
	for _, seed := range []string{
		claim, claim + "  namespace: other\n", claim + "  namespace: 7\n", claim + "---\n" + claim, "", "[]",
		`{"apiVersion": "v1", "kind": "List", "items": [{"apiVersion": "a.io/v1", "kind": "A", "metadata": {"name": "a"}}]}`,
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, file string) {
		cmd := newImportCommand()
		must(t, cmd.ParseFlags([]string{"--namespace", "shop"}))
		cmd.SetIn(strings.NewReader(file))
		cmd.SetErr(io.Discard)
		got, err := (&importFlags{transferFlags: transferFlags{yes: true}, file: "-"}).readClaim(cmd, "shop")
		if ref := object.RefTo(got); err == nil && (ref.Namespace != "shop" || ref.Kind == "") {
			t.Errorf("%q is read as %s", file, ref)
		}
	})
}
