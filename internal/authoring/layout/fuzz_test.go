package layout

import (
	"testing"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/yaml"
)

// FuzzText checks that kubectl reads any text back from the YAML written for it,
// as a key and as a value, and that as a comment it adds nothing.
func FuzzText(f *testing.F) {
	for _, text := range []string{
		"", "no", "1:30", "1e3", "0o7", "0b-1", "1_0.", "+.INF", "2001-1-1", "<<", "-", "? a", " a: b # c", "---", "\ufeff",
		"two\nlines\n", "a \n b", "#\n---\n...", "a\n\n", "a\u2028b: c",
	} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if !utf8.ValidString(text) {
			return
		}
		want := map[string]any{text: []any{text, map[string]any{"a": text}}}
		written, err := Marshal(Node(want, nil))
		if err != nil {
			t.Fatal(err)
		}
		written = append([]byte(Comment(text)+"\n"), written...)
		var got map[string]any
		if err := yaml.Unmarshal(written, &got); err != nil {
			t.Fatalf("%v in:\n%s", err, written)
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("(-want +got):\n%s\nin:\n%s", diff, written)
		}
	})
}
