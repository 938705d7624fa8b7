package placeholder

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/yaml"

	"github.com/tenon-dev/tenon/internal/pipeline/step"
)

func TestOnlyNewPlaceholdersAreFound(t *testing.T) {
	const secret = "apiVersion: v1, kind: Secret, "
	for name, c := range map[string]struct {
		desired, live, typed string
		want                 []Field
	}{
		"none":              {desired: `a: "50% <b> \\ nil"`, live: `a: x`},
		"a missing key":     {desired: `a: {b: "db-<no value>"}`, live: `a: {b: db-1}`, want: []Field{{"a.b", "<no value>"}}},
		"a new field":       {desired: `a: "<nil>", b: "<NIL>"`, want: []Field{{"a", "<nil>"}, {"b", "<NIL>"}}},
		"formats":           {desired: `a: ["%!s(<nil>)", "%!d(string=hunter2)", "%!v(MISSING)"]`, want: []Field{{"a[0]", "%!s(<nil>)"}, {"a[1]", "%!d("}, {"a[2]", "%!v(MISSING)"}}},
		"in JSON":           {desired: `a: '"\u003cno value\u003e"'`, want: []Field{{"a", `\u003cno value\u003e`}}},
		"a key":             {desired: `a: {"<no value>": 1}`, want: []Field{{"a.<no value>", "<no value>"}}},
		"under an old key":  {desired: `"<nil>": {a: 1, b: 2}`, live: `"<nil>": {a: 1}`},
		"a Secret":          {desired: secret + `data: {a: PG5pbD4=}`, live: secret + `data: {a: eA==}`, want: []Field{{"data.a", "<nil>"}}},
		"an old Secret":     {desired: secret + `data: {a: PG5pbD4=}`, live: secret + `data: {a: PG5pbD4=}`},
		"around an old one": {desired: `a: "new <no value>"`, live: `a: "old <no value>"`},
		"beside an old one": {desired: `a: "<no value> <no value>"`, live: `a: "old <no value>"`, want: []Field{{"a", "<no value>"}}},
		"an item moves":     {desired: `a: [{b: x}, {b: "<nil>"}]`, live: `a: [{b: "<nil>"}]`},
		"one more item":     {desired: `a: [{b: "<nil>"}, {b: "<nil>"}]`, live: `a: [{b: "<nil>"}]`, want: []Field{{"a[1].b", "<nil>"}}},
		"typed":             {desired: `a: "run: grep <nil> log", b: "<nil>"`, typed: `script: "cd /\n  grep <nil> log\n"`, want: []Field{{"b", "<nil>"}}},
	} {
		object := func(fields string) (obj step.Object) {
			if err := yaml.Unmarshal([]byte("{"+fields+"}"), &obj); err != nil {
				t.Fatal(name, err)
			}
			return obj
		}
		got := Added(object(c.desired), object(c.live), func() []string { return Lines(object(c.typed)) })
		if diff := cmp.Diff(c.want, got); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}
