package jsonscan

import (
	"bytes"
	"encoding/json"
	"testing"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"
	utiljson "k8s.io/apimachinery/pkg/util/json"
)

// A Cursor reads what Kubernetes' decoder reads, and refuses to skip what is not JSON.
func FuzzValue(f *testing.F) {
	for _, seed := range []string{
		`{"a": [1, -0, 1.0, 1e3, 9223372036854775808, true, null], "a\u0062": {"": "\ud83d\ude00\ud800\n"}}`,
		` {"a": 1, "a": 2} `, `"é"`, `{"a": [}`, `{1: 2}`, `[1,]`, ``,
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		var raw []byte
		skipErr := Walk(data, func(c *Cursor) { raw = c.Raw() })
		if skipErr == nil && !json.Valid(raw) {
			t.Fatalf("%q was taken for a value", raw)
		}
		var got, want any
		err := Walk(data, func(c *Cursor) { got = c.value() })
		// The API server sends only UTF-8.
		if !utf8.Valid(data) || utiljson.Unmarshal(data, &want) != nil {
			return
		}
		if diff := cmp.Diff(want, got); diff != "" || err != nil {
			t.Errorf("%v (-want +got):\n%s", err, diff)
		}
		if !bytes.Equal(raw, bytes.TrimSpace(data)) {
			t.Errorf("it skipped %q: %v", raw, skipErr)
		}
	})
}
