package fieldset

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/google/go-cmp/cmp"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/structured-merge-diff/v6/typed"
	"sigs.k8s.io/yaml"
)

func decode(t *testing.T, text string) map[string]any {
	t.Helper()
	data, err := yaml.YAMLToJSON([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	var out map[string]any
	if err := utiljson.Unmarshal(data, &out); err != nil {
		t.Fatal(err)
	}
	return out
}

// alone returns the ownership of a custom object that has no other entry.
func alone(owned Fields) Ownership {
	return Ownership{Own: owned, Kind: custom, Others: func() []Manager { return nil }}
}

func TestCompare(t *testing.T) {
	const ports = `f:ports: {'k:{"port":80,"protocol":"TCP"}': {.: {}, f:port: {}}}`
	const set = `f:s: {'v:"a"': {}, 'v:"b"': {}}`
	for name, tc := range map[string]struct {
		owned, intent, live string
		holds, intact       bool
	}{
		"unchanged":             {`f:a: {}`, `a: 1`, `a: 1`, true, true},
		"numbers of two types":  {`f:a: {}`, `a: 1.0e+20`, `a: 100000000000000000000`, true, true},
		"others' fields":        {`f:m: {f:a: {}}`, `m: {a: 1}`, `{m: {a: 1, b: 2}, c: 3}`, true, true},
		"identity is not owned": {`f:a: {}`, `{apiVersion: v1, kind: K, metadata: {name: x}, a: 1}`, `{metadata: {name: x}, a: 1}`, true, true},
		"normalised value":      {`f:cpu: {}`, `cpu: 1000m`, `cpu: "1"`, false, true},
		"taken by another":      {`f:b: {}`, `{a: 1, b: 1}`, `{a: 2, b: 1}`, false, false},
		"equal but not owned":   {`{}`, `a: 1`, `a: 1`, false, false},
		"no longer wanted":      {`{f:a: {}, f:b: {}}`, `a: 1`, `{a: 1, b: 2}`, false, true},
		"last member removed":   {`f:m: {}`, `m: {a: 1}`, `m: {b: 2}`, false, false},
		"map owned whole":       {`f:m: {}`, `m: {a: 1}`, `m: {a: 1}`, true, true},
		"list owned whole":      {`f:l: {}`, `l: [{a: 1}]`, `l: [{a: 1, defaulted: 2}]`, false, true},
		"defaulted list key":    {ports, `ports: [{port: 80}]`, `ports: [{port: 1, protocol: TCP}, {port: 80, protocol: TCP}]`, true, true},
		"new list item":         {ports, `ports: [{port: 80}, {port: 81}]`, `ports: [{port: 80, protocol: TCP}]`, false, false},
		"set":                   {set, `s: [a, b]`, `s: [a, theirs, b]`, true, true},
		"reordered set":         {set, `s: [b, a]`, `s: [a, b]`, false, true},
		"shrunken set":          {set, `s: [a]`, `s: [a, b]`, false, true},
		"item filled in":        {`{}`, `m: {l: [{a: 1}]}`, `m: {l: [{a: 1, resolved: 2}]}`, false, false},
		"item changed":          {`{}`, `l: [{a: 1}]`, `l: [{a: 2, resolved: 2}]`, false, false},
		"item added":            {`{}`, `l: [{a: 1}]`, `l: [{a: 1}, {a: 2}]`, false, false},
		"null":                  {`{}`, `a: null`, `{}`, true, true},
		"dropped empty list":    {`{}`, `m: {l: []}`, `{}`, false, true},
		"kept empty list":       {`{}`, `l: []`, `l: []`, true, true},
	} {
		t.Run(name, func(t *testing.T) {
			owned, intent, live := Fields(decode(t, tc.owned)), decode(t, tc.intent), decode(t, tc.live)
			if got := owned.Holds(intent, live); got != tc.holds {
				t.Errorf("Holds = %v, want %v", got, tc.holds)
			}
			if got := alone(owned).Intact(intent, live); got != tc.intact {
				t.Errorf("Intact = %v, want %v", got, tc.intact)
			}
		})
	}
}

func TestExtract(t *testing.T) {
	owned := Fields(decode(t, `f:status: {f:a: {}, f:conditions: {'k:{"type":"Ready"}': {.: {}, f:type: {}, f:status: {}}}}`))
	live := decode(t, `{spec: {x: 1}, status: {a: {b: 1}, theirs: 2, conditions: [{type: Other}, {type: Ready, status: "True", theirs: 3}]}}`)
	want := decode(t, `status: {a: {b: 1}, conditions: [{type: Ready, status: "True"}]}`)
	if diff := cmp.Diff(want, owned.Extract(live)); diff != "" {
		t.Error(diff)
	}
}

func randomMap(r *rand.Rand, depth int) map[string]any {
	m := map[string]any{}
	for range 1 + r.IntN(2) {
		key := fmt.Sprint("k", r.IntN(2))
		switch kind := r.IntN(3); {
		case kind == 0 && depth > 0:
			m[key] = randomMap(r, depth-1)
		case kind == 1:
			m[key] = []any{int64(r.IntN(2))}
		default:
			m[key] = int64(r.IntN(2))
		}
	}
	return m
}

// With the field set that the server's own library records for an object, Holds
// accepts that object and no other.
func TestHoldsAgreesWithTheServersFieldSets(t *testing.T) {
	r, same := rand.New(rand.NewPCG(1, 2)), 0
	for range 2000 {
		applied, next := randomMap(r, 2), randomMap(r, 2)
		value, err := typed.DeducedParseableType.FromUnstructured(applied)
		if err != nil {
			t.Fatal(err)
		}
		set, err := value.ToFieldSet()
		if err != nil {
			t.Fatal(err)
		}
		data, err := set.ToJSON()
		if err != nil {
			t.Fatal(err)
		}
		owned, want := Fields(decode(t, string(data))), cmp.Equal(applied, next)
		if !owned.Holds(applied, applied) || !alone(owned).Intact(applied, applied) || owned.Holds(next, applied) != want {
			t.Fatalf("applied %v, next %v, owned %s", applied, next, data)
		}
		if want {
			same++
		}
	}
	if same == 0 {
		t.Error("no pair was equal, so one side of the property went untested")
	}
}
