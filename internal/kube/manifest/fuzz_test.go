package manifest

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/pkg/errors"
)

// FuzzParse checks that every fault and every document has its place in the
// file, and that a document reads the same once it is written as JSON.
func FuzzParse(f *testing.F) {
	const object = "apiVersion: v1\nkind: A\nmetadata: {name: a}\n"
	for _, text := range []string{
		object + "spec:\n  list: [1, 2.5, yes, ~]\n  a.b: |\n    text\n---\n" + object,
		"%YAML 1.1\n---\n" + object + "a: &x {b: 1}\nc: {<<: *x, d: !!binary aGk=}\n...\n",
		`{"apiVersion": "v1", "kind": "List", "items": [{"apiVersion": "v1", "kind": "A", "metadata": {"name": "a"}}]} {}`,
		object + "a: 1\r\na: 2\n---\n\tb: [\n---\nc: *nowhere\n",
		`{"apiVersion": "v1", "kind": "A", "metadata": {"name": "a"}, "n": [1.0, -0.0, 1e3, 9223372036854775808]}`,
		"\xff\xfea\x00:\x00", "--- a\r--- b\u0085---", "a: &a [*a]", "? [a]\n: b", "a: \u007f", "%\n", "'\n\n",
		"{\"a\":\n", "<<: 1",
	} {
		f.Add([]byte(text), "spec.list[1]")
	}
	f.Fuzz(func(t *testing.T, text []byte, path string) {
		file, err := Reader{}.open("f.yaml", bytes.NewReader(text))
		lines := len(text) + 1
		if err == nil {
			// The parser gives the end of the text a line of its own.
			lines = len(file.lineStarts) + 1
		}
		inFile := func(what any, line int) {
			if line < 1 || line > lines {
				t.Errorf("%v is on line %d of %d", what, line, lines)
			}
		}

		docs, err := Reader{}.Parse("f.yaml", bytes.NewReader(text))
		if located := (*Error)(nil); errors.As(err, &located) {
			inFile(err, located.Line)
		} else if err != nil {
			t.Errorf("the error has no place: %v", err)
		}
		faults := 0
		salvaged, _ := Reader{Report: func(e *Error) { faults++; inFile(e, e.Line) }}.Parse("f.yaml", bytes.NewReader(text))
		if (faults == 0) != (err == nil) || err == nil && len(salvaged) != len(docs) {
			t.Errorf("%d documents and the error %v, but %d documents and %d faults when reporting",
				len(docs), err, len(salvaged), faults)
		}
		for _, doc := range salvaged {
			inFile(doc, doc.Line)
			line, _ := doc.Position(path)
			inFile(path, line)
			expectRoundTrip(t, doc)
		}
	})
}

// FuzzFolder checks that no kustomization or ignore file gets a folder's reader to show a file from outside the
// repository, and that a fault never ends the reading when faults are reported.
func FuzzFolder(f *testing.F) {
	for _, kustomization := range []string{
		"resources: [shed.yaml]\nnamePrefix: a-\npatches: [{path: shed.yaml}]", "resources: [../../out/s.yaml, link.yaml]",
		"resources: [., .., ../../out]", "configMapGenerator: [{name: c, files: [a=link.yaml], envs: [../.git/config]}]",
		"transformers: ['{apiVersion: builtin, kind: PatchTransformer, metadata: {name: p}, path: link.yaml}']",
		"kind: Component\nreplacements: [{path: link.yaml}]\nopenapi: {path: link.yaml}", "resources: {",
	} {
		f.Add(kustomization, "# A comment\r\n./k/*.yml\n!**/link.yaml\n[")
	}
	f.Fuzz(func(t *testing.T, kustomization, ignored string) {
		// The fuzzer learns no text that differs with each run.
		private := "p" + strings.ToLower(rand.Text())
		outside := strings.Replace(shed, "name: s", "name: "+private, 1)
		tree{
			"repo/.git/config": "a=" + private, "repo/" + IgnoreFile: ignored, "repo/k/shed.yaml": shed,
			"repo/k/kustomization.yaml": kustomization, "out/s.yaml": outside, "out/kustomization.yaml": "resources: [s.yaml]",
		}.enter(t)
		if err := os.Symlink("../../out/s.yaml", "repo/k/link.yaml"); err != nil {
			t.Fatal(err)
		}
		shown := ""
		note := func(e *Error) { shown += e.Error() }
		docs, err := Reader{Report: note, Warn: note, Skip: note}.Read("repo")
		for _, doc := range docs {
			shown += fmt.Sprint(doc.Object.Object)
		}
		if err != nil || strings.Contains(shown, private) {
			t.Errorf("got %s, %v", shown, err)
		}
	})
}

// numbersByValue allows for 1.0, which JSON writes as 1.
var numbersByValue = cmp.FilterValues(func(a, b any) bool {
	kinds := []reflect.Type{reflect.TypeOf(a), reflect.TypeOf(b)}
	return slices.Contains(kinds, reflect.TypeFor[float64]()) && slices.Contains(kinds, reflect.TypeFor[int64]())
}, cmp.Comparer(func(a, b any) bool { return asFloat(a) == asFloat(b) }))

func asFloat(number any) float64 {
	return reflect.ValueOf(number).Convert(reflect.TypeFor[float64]()).Float()
}

func expectRoundTrip(t *testing.T, doc Document) {
	t.Helper()
	written, err := json.Marshal(doc.Object.Object)
	if err != nil {
		t.Fatal(err)
	}
	again, err := Reader{}.Parse("f.json", bytes.NewReader(written))
	if err != nil || len(again) != 1 {
		t.Fatalf("%s reads as %d documents: %v", written, len(again), err)
	}
	if diff := cmp.Diff(doc.Object.Object, again[0].Object.Object, numbersByValue); diff != "" {
		t.Errorf("-read +read again:\n%s", diff)
	}
}
