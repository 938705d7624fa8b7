package cluster

import (
	"fmt"
	"hash/crc32"
	"testing"

	"sigs.k8s.io/yaml"
)

func TestKindsOfChange(t *testing.T) {
	const a, b = "compositionRevisionRef: {name: a}", "compositionRevisionRef: {name: b}"
	const pinned = ", compositionUpdatePolicy: Manual"
	composite := func(spec string) *Object {
		generation := fmt.Sprint(crc32.ChecksumIEEE([]byte(spec)))
		text := "{kind: X, metadata: {name: x, generation: " + generation + "}, spec: {" + spec + "}}"
		data, err := yaml.YAMLToJSON([]byte(text))
		if err != nil {
			t.Fatal(err)
		}
		outline, err := OutlineOf(data)
		if err != nil {
			t.Fatal(err)
		}
		o, err := outline.Object(Query{Index: ByClaim})
		if err != nil {
			t.Fatal(err)
		}
		return o
	}
	for name, tc := range map[string]struct {
		before, after       string
		followed, requested bool
	}{
		"a move":                      {"size: 1, " + a, "size: 1, " + b, true, false},
		"a move in a v2 composite":    {"crossplane: {" + a + "}", "crossplane: {" + b + "}", true, false},
		"a move with an edit":         {"size: 1, " + a, "size: 2, " + b, false, false},
		"an edit":                     {"size: 1, " + a, "size: 2, " + a, false, true},
		"no change of the spec":       {a, a, false, false},
		"the first revision":          {"", a, false, false},
		"a replace that drops it":     {a, "", false, false},
		"a user's pin":                {a + pinned, b + pinned, false, false},
		"a user's pin in a composite": {"crossplane: {" + a + pinned + "}", "crossplane: {" + b + pinned + "}", false, false},
	} {
		before, after := composite(tc.before), composite(tc.after)
		if followed, requested := FollowedRevision(before, after), Requested(before, after); followed != tc.followed ||
			requested != tc.requested {
			t.Errorf("%s: followed is %t, and requested %t", name, followed, requested)
		}
	}
	if FollowedRevision(nil, composite(a)) || FollowedRevision(composite(a), nil) {
		t.Error("a composite that came or went has followed a revision")
	}
	if !Requested(nil, composite(a)) || Requested(composite(a), nil) || Requested(nil, &Object{}) {
		t.Error("of the objects that come or go, only new claims and composites are requests")
	}
}
