package patch

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/crossplane/crossplane-runtime/v2/pkg/fieldpath"

	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/pipeline/step"
)

func TestMergePolicies(t *testing.T) {
	const base, composite = `{o: {a: base, e: "", l: [1]}, l: [1, 2]}`, `spec: {o: {a: xr, b: xr, e: xr, l: [1, 2]}, l: [2, 3]}`
	cases := []struct {
		names         []string
		options, want string
	}{
		{[]string{"Replace"}, `null`, `{o: {a: xr, b: xr, e: xr, l: [1, 2]}, l: [2, 3]}`},
		{[]string{"ForceMergeObjects"}, `{}`, `{o: {a: xr, b: xr, e: xr, l: [1, 2]}, l: [2, 3]}`},
		{[]string{"MergeObjects", "MergeObject"}, `{keepMapValues: true}`, `{o: {a: base, b: xr, e: xr, l: [1]}, l: [1, 2]}`},
		{[]string{"ForceMergeObjectsAppendArrays", "AppendArray"}, `{appendSlice: true}`, `{o: {a: xr, b: xr, e: xr, l: [1, 1, 2]}, l: [1, 2, 3]}`},
		{[]string{"MergeObjectsAppendArrays"}, `{keepMapValues: true, appendSlice: true}`, `{o: {a: base, b: xr, e: xr, l: [1, 1, 2]}, l: [1, 2, 3]}`},
	}
	check := func(d Dialect, policy, want string) {
		s := mustCompile(t, d, one(base, `patches: [{fromFieldPath: spec.o, policy: `+policy+`}, {fromFieldPath: spec.l, policy: `+policy+`}]`))
		got, err := renderR(t, s, request(t, composite, ""))
		expect(t, want, got, err)
	}
	for _, tc := range cases {
		check(Legacy, `{mergeOptions: `+tc.options+`}`, tc.want)
		for _, name := range tc.names {
			check(Function, `{toFieldPath: `+name+`}`, tc.want)
			check(Legacy, `{toFieldPath: `+name+`}`, cases[0].want)
		}
	}
}

func TestMergeWithLive(t *testing.T) {
	cases := map[string]struct{ options, source, live, want string }{
		"source wins":       {`{}`, `{a: new}`, `{a: old, b: theirs}`, `{a: new, b: theirs}`},
		"live wins":         {`{keepMapValues: true}`, `{a: new, c: new}`, `{a: old}`, `{a: old, c: new}`},
		"append":            {`{appendSlice: true}`, `[a, b]`, `[z, a]`, `[z, a, b]`},
		"nested append":     {`{appendSlice: true}`, `{l: [a, b]}`, `{l: [a]}`, `{l: [a, b]}`},
		"defaulted element": {`{appendSlice: true}`, `[{port: 1, name: ""}, {port: 2}]`, `[{port: 1, protocol: TCP}]`, `[{port: 1, protocol: TCP}, {port: 2}]`},
		"no source":         {`{}`, `null`, `{a: old}`, `{a: old}`},
	}
	for name, tc := range cases {
		t.Run(name, func(t *testing.T) {
			s := mustCompile(t, Legacy, one(`{}`, `patches: [{fromFieldPath: v, toFieldPath: spec.v, policy: {mergeOptions: `+tc.options+`}}]`))
			got, err := renderR(t, s, request(t, `v: `+tc.source, `spec: {v: `+tc.live+`}`))
			expect(t, `v: `+tc.want, got, err)
		})
	}
	t.Run("others' annotations are not applied", func(t *testing.T) {
		s := mustCompile(t, Legacy, one(`{}`, `patches: [{fromFieldPath: v, toFieldPath: metadata.annotations, policy: {mergeOptions: {keepMapValues: true}}}]`))
		r := mustRender(t, s, request(t, `v: {a: new, b: new}`, `metadata: {annotations: {a: old, theirs: x}}`)).Resources["r"]
		expect(t, `annotations: {a: old, b: new}`, r.Object["metadata"], r.Err)
	})
}

func randomValue(r *rand.Rand, depth int) any {
	switch n := r.IntN(10); {
	case depth > 0 && n < 4:
		return randomObject(r, depth-1)
	case depth > 0 && n < 7:
		array := []any{}
		for range r.IntN(3) {
			array = append(array, randomValue(r, depth-1))
		}
		return array
	}
	scalars := []any{nil, "", "s", "t", true, false, int64(0), int64(1), 1.5}
	return scalars[r.IntN(len(scalars))]
}

func randomObject(r *rand.Rand, depth int) step.Object {
	object := step.Object{}
	for range r.IntN(4) {
		object[string(rune('a'+r.IntN(2)))] = randomValue(r, depth)
	}
	return object
}

// Wherever crossplane-runtime's fieldpath succeeds, this package agrees.
func TestAgreesWithFieldpath(t *testing.T) {
	r, compared := rand.New(rand.NewPCG(1, 2)), 0
	for range 5000 {
		obj, value, text := randomObject(r, 3), randomValue(r, 3), "a"
		for range r.IntN(3) {
			text += []string{".a", ".b", "[0]", "[1]", "[*]"}[r.IntN(5)]
		}
		path, err := ParsePath(text)
		if err != nil {
			t.Fatal(err)
		}
		paved := fieldpath.Pave(object.CloneMap(obj))
		if path.wild {
			if want, err := paved.ExpandWildcards(text); err == nil {
				got := []string{}
				for _, p := range path.expand(obj) {
					got = append(got, p.String())
				}
				slices.Sort(want)
				equal(t, text, want, got)
			}
			continue
		}
		got, found, _ := path.Get(obj)
		want, err := paved.GetValue(text)
		equal(t, text, []any{want, err == nil}, []any{got, found})

		p := patch{target: path, merge: &mergePolicy{Keep: r.IntN(2) == 0, Append: r.IntN(2) == 0}}
		if paved.MergeValue(text, object.Clone(value),
			&fieldpath.MergeOptions{KeepMapValues: &p.merge.Keep, AppendSlice: &p.merge.Append}) != nil {
			continue
		}
		compared++
		before := object.Clone(obj)
		if err := p.write(obj, value, false); err != nil {
			t.Fatal(err)
		}
		if equal(t, text, paved.UnstructuredContent(), obj); t.Failed() {
			t.Fatalf("merging %#v into %#v with %+v", value, before, p.merge)
		}
	}
	if compared < 2000 {
		t.Errorf("only %d merges were compared", compared)
	}
}

// Feeding a result back as the live state soon changes nothing.
func TestMergeReachesFixedPoint(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	for _, options := range []string{`{}`, `{keepMapValues: true}`, `{appendSlice: true}`, `{keepMapValues: true, appendSlice: true}`} {
		policy := `policy: {mergeOptions: ` + options + `}`
		s := mustCompile(t, Legacy, one(`{v: {a: [s]}}`, `patches: [
			{fromFieldPath: spec.a, toFieldPath: spec.v, `+policy+`}, {fromFieldPath: spec.b, toFieldPath: spec.v, `+policy+`},
			{type: ToCompositeFieldPath, fromFieldPath: spec.v, toFieldPath: status.v, `+policy+`}]`))
		for range 200 {
			spec := randomObject(r, 3)
			req := &step.Request{
				Composite: step.Object{"spec": spec},
				Resources: map[string]step.Object{"r": {"spec": step.Object{"v": randomValue(r, 3)}}},
			}
			var passes []any
			for range 4 {
				state := mustRender(t, s, req)
				req.Resources["r"], req.Composite["status"] = state.Resources["r"].Object, state.Composite.Object["status"]
				passes = append(passes, []any{req.Resources["r"], req.Composite["status"]})
			}
			if equal(t, options, passes[2], passes[3]); t.Failed() {
				t.Fatalf("with the spec %#v", spec)
			}
		}
	}
}

func TestASkippedPatchMergesNothing(t *testing.T) {
	s := mustCompile(t, Legacy, one(`{hosts: [{port: 80}]}`, `patches: [
{fromFieldPath: spec.host, toFieldPath: "spec.hosts[0].name"},
{fromFieldPath: spec.more, toFieldPath: spec.hosts, policy: {mergeOptions: {appendSlice: true}}}]`))
	spec, err := renderR(t, s, request(t, `spec: {host: new}`, `spec: {hosts: [{port: 80, name: old}]}`))
	expect(t, `hosts: [{port: 80, name: new}]`, spec, err)
}
