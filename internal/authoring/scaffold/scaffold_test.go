package scaffold

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/tenon-dev/tenon/internal/authoring/example"
	"github.com/tenon-dev/tenon/internal/authoring/layout"
	"github.com/tenon-dev/tenon/internal/authoring/shorthand/shorthandtest"
	"github.com/tenon-dev/tenon/internal/kube/manifest"
	"github.com/tenon-dev/tenon/internal/preview/kinds"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func parse(t *testing.T, text []byte) []manifest.Document {
	t.Helper()
	docs, err := manifest.Reader{}.Parse("test", bytes.NewReader(text))
	must(t, err)
	return docs
}

// expectAccepted checks the text of an XRD, and objects of its kinds.
func expectAccepted(t *testing.T, xrd []byte, objects ...manifest.Document) {
	t.Helper()
	cluster, err := kinds.New(parse(t, xrd))
	must(t, err)
	for _, doc := range objects {
		kind, err := cluster.Kind(doc.Object.GroupVersionKind())
		must(t, err)
		if errs := kind.Validate(doc.Object.Object); len(errs) > 0 {
			t.Errorf("%v\n%s\n%s", errs, layout.JSON(doc.Object.Object), xrd)
		}
	}
}

func TestRandomShorthandGivesValidExamples(t *testing.T) {
	for seed := range uint64(300) {
		fields := shorthandtest.Random(seed)
		d, err := New(Request{Names: Names{Kind: "Foo", Group: "example.org"}, Fields: fields})
		if err != nil {
			t.Fatalf("seed %d: %q: %v", seed, fields, err)
		}
		xrd, err := layout.Definition(d.XRD, d.Order)
		must(t, err)
		api, err := d.API(seed%2 == 0, "")
		must(t, err)
		var objects []manifest.Document
		for _, full := range []bool{false, true} {
			e, err := example.For(api, example.Options{Full: full})
			must(t, err)
			if len(e.Omissions) > 0 {
				t.Errorf("seed %d: %q: %q", seed, fields, e.Omissions)
			}
			objects = append(objects, parse(t, e.YAML)...)
		}
		if expectAccepted(t, xrd.YAML, objects...); t.Failed() {
			t.Fatalf("seed %d: %q", seed, fields)
		}
	}
}

func TestPlurals(t *testing.T) {
	for kind, want := range map[string]string{
		"Foo": "foos", "Policy": "policies", "Gateway": "gateways", "IPAddress": "ipaddresses", "MailBox": "mailboxes",
		"SalesPerson": "salespeople", "Cache": "caches", "Database": "databases", "S3": "s3s", "MySQL": "mysqls",
		"Patch":     "patches",
		"TeamQuota": "teamquotas", "WAF": "wafs", "Schema": "schemas", "Redis": "redis",
	} {
		xrd, err := Names{Kind: kind, Group: "example.org"}.definition()
		must(t, err)
		if xrd.Spec.ClaimNames.Plural != want || xrd.Name != "x"+want+".example.org" {
			t.Errorf("%s: got %s and %s, want %s", kind, xrd.Spec.ClaimNames.Plural, xrd.Name, want)
		}
	}
}

func TestBadNames(t *testing.T) {
	const group = "example.org"
	for want, r := range map[string]Request{
		`did you mean "MyThing"?`:     {Names: Names{Kind: "my-thing", Group: group}},
		"such as Database":            {Names: Names{Kind: "3", Group: group}},
		"before the fields":           {Names: Names{Kind: "name:string", Group: group}},
		"too long":                    {Names: Names{Kind: strings.Repeat("A", 59), Group: group}},
		"choose another":              {Names: Names{Kind: "List", Group: group}},
		"add --group":                 {Names: Names{Kind: "A"}},
		"with a dot":                  {Names: Names{Kind: "A", Group: "example"}},
		`did you mean "example.org"?`: {Names: Names{Kind: "A", Group: "Example.org/v1"}},
		"belongs to Kubernetes":       {Names: Names{Kind: "A", Group: "apps.k8s.io"}},
		`plural "As"`:                 {Names: Names{Kind: "A", Group: group, Plural: "As"}},
		`did you mean "Namespaced"?`:  {Names: Names{Kind: "A", Group: group, Scope: "namespace"}},
		`version "1.0"`:               {Names: Names{Kind: "A", Group: group}, Version: "1.0"},
		"spec.claimRef":               {Names: Names{Kind: "A", Group: group}, Fields: []string{"claimRef:string"}},
		"spec.resourceRef":            {Names: Names{Kind: "A", Group: group}, Fields: []string{"resourceRef:string"}},
		"spec.crossplane": {
			Names: Names{Kind: "A", Group: group, Scope: "Cluster"}, Fields: []string{"crossplane:string"},
		},
	} {
		if _, err := New(r); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func contents(t *testing.T, dir string) map[string]string {
	t.Helper()
	found := map[string]string{}
	must(t, fs.WalkDir(os.DirFS(dir), ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			found[path] = "folder"
			return err
		}
		data, err := os.ReadFile(filepath.Join(dir, path))
		found[path] = string(data)
		return err
	}))
	return found
}

func TestWriteIsAllOrNothing(t *testing.T) {
	dir := t.TempDir()
	must(t, Write(dir, []File{{"a", []byte("old")}, {"b", []byte("old")}}, false))
	before := contents(t, dir)

	files := []File{{"new/c", []byte("new")}, {"a", []byte("new")}}
	if err := Write(dir, files, false); err == nil || !strings.Contains(err.Error(), "--force") {
		t.Errorf("got %v", err)
	}
	// b is a file, so the last write fails after the others are made.
	if err := Write(dir, append(files, File{"b/d", nil}), true); err == nil {
		t.Error("a file was written within a file")
	}
	if diff := cmp.Diff(before, contents(t, dir)); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}

	must(t, Write(dir, files, true))
	want := map[string]string{".": "folder", "a": "new", "b": "old", "new": "folder", "new/c": "new"}
	if diff := cmp.Diff(want, contents(t, dir)); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}
