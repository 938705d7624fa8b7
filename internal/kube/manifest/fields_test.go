package manifest

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestReadFields(t *testing.T) {
	for text, c := range map[string]struct {
		want map[string]any
		err  string
	}{
		"---\nsize: 1\n---\n": {want: map[string]any{"size": int64(1)}},
		`{"a": {"b": true}}`:  {want: map[string]any{"a": map[string]any{"b": true}}},
		"# nothing":           {},
		"- a":                 {err: "<stdin>:1: expected one mapping"},
		"a: 1\n---\nb: 2":     {err: "<stdin>:3: expected one mapping"},
		"a: 1\na: 2":          {err: "<stdin>:2:"},
	} {
		got, err := Reader{Stdin: strings.NewReader(text)}.ReadFields(Stdin)
		if (err == nil) != (c.err == "") || err != nil && !strings.HasPrefix(err.Error(), c.err) || !cmp.Equal(c.want, got) {
			t.Errorf("%q: got %v and %v, want %v and %q", text, got, err, c.want, c.err)
		}
	}
}
