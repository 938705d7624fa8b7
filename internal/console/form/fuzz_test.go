package form

import (
	"encoding/json"
	"net/url"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
)

// Whatever is posted, the stored value is not edited in place, and what the form does not show stays. A valid result
// is JSON, and is the same after it has been shown and posted again.
func FuzzPosted(f *testing.F) {
	const stored = `{size: retired, tags: {a: b}, users: [{name: a, hidden: 1}], backup: {window: {}}, unknown: kept}`
	for _, seed := range []string{
		"", "f.count=+3&f.ratio=1e3&f.port=http&f.public=false&f.extra=a: [1]&f.note=a%0D%0Ab", "f.ratio=NaN&f.extra={",
		"f.tags:rows=&f.tags:rows=0&f.tags:rows=7&f.tags.7:key=+k+&f.tags.7=v", "f.backup.days=7&f.size=",
		"f.users:rows=&f.users:rows=0&remove=f.users.0&add=f.users", "f.zones:rows=-1&f.zones:rows=99999999999&add=f.zones",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, body string) {
		posted, err := url.ParseQuery(body)
		if err != nil {
			return
		}
		source := Source{Schema: decode(t, schema), Value: decode(t, stored), Posted: posted}
		form := New(source)
		if diff := cmp.Diff(decode(t, stored), source.Value); diff != "" || form.Value()["unknown"] != "kept" {
			t.Fatalf("got %v, and the stored value has changed by: %s", form.Value(), diff)
		}
		if form.Invalid() {
			return
		}
		if _, err := json.Marshal(form.Value()); err != nil {
			t.Fatal(err)
		}
		again := Source{Schema: source.Schema, Value: form.Value()}
		again.Posted = untouched(New(again), url.Values{})
		if diff := cmp.Diff(form.Value(), New(again).Value(), cmpopts.EquateEmpty()); diff != "" {
			t.Errorf("posting it untouched changes it:\n%s", diff)
		}
	})
}
