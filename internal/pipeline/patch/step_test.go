package patch

import (
	"cmp"
	"fmt"
	"strings"
	"testing"

	"github.com/pkg/errors"

	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/pipeline/step"
)

func TestInboundPatches(t *testing.T) {
	const composite = `spec: {a: A, num: 2, list: [p, q], dotted: {"k.io/x": v}, none: null}`
	const combine = `{type: CombineFromComposite, toFieldPath: spec.c, combine: {string: {fmt: "%s-%d"}, variables: [{fromFieldPath: spec.a}, `
	cases := map[string]struct{ base, patches, want string }{
		"same path":         {`{}`, `{fromFieldPath: spec.a}`, `{a: A}`},
		"creates parents":   {`{}`, `{fromFieldPath: "spec.list[1]", toFieldPath: "spec.x[1].z"}`, `{x: [null, {z: q}]}`},
		"dotted key":        {`{}`, `{fromFieldPath: "spec.dotted['k.io/x']", toFieldPath: "spec[a.b]"}`, `{a.b: v}`},
		"later wins":        {`{}`, `{fromFieldPath: spec.a}, {fromFieldPath: spec.num, toFieldPath: spec.a}`, `{a: 2}`},
		"missing":           {`{b: 1}`, `{fromFieldPath: spec.b}, {fromFieldPath: "spec.list[2]"}, {fromFieldPath: spec.none.x}`, `{b: 1}`},
		"through null":      {`{x: null}`, `{fromFieldPath: spec.a, toFieldPath: spec.x.z}`, `{x: {z: A}}`},
		"read mismatch":     {`{}`, `{fromFieldPath: spec.a.b}`, `!resource "r": patches[0] (spec.a.b to spec.a.b): spec.a is a string, not an object`},
		"write mismatch":    {`{x: {}}`, `{fromFieldPath: spec.a, toFieldPath: "spec.x[0]"}`, `!spec.x is an object, not an array`},
		"dormant bad path":  {`{}`, `{fromFieldPath: spec.b, toFieldPath: "spec..b"}`, `{}`},
		"bad path":          {`{}`, `{fromFieldPath: spec.a, toFieldPath: "spec..b"}`, `!is not a field path`},
		"combine":           {`{}`, combine + `{fromFieldPath: spec.num}]}, transforms: [{string: {convert: ToLower}}]}`, `{c: a-2}`},
		"combine missing":   {`{}`, combine + `{fromFieldPath: spec.b}]}}`, `{}`},
		"wildcard":          {`{r: [{c: 1}, {d: 1}, {c: 1}]}`, `{fromFieldPath: spec.a, toFieldPath: "spec.r[*].c"}`, `{r: [{c: A}, {d: 1}, {c: A}]}`},
		"nested wildcards":  {`{r: {k: [1, 2], l: [3]}}`, `{fromFieldPath: spec.a, toFieldPath: "spec.r[*][*]"}`, `{r: {k: [A, A], l: [A]}}`},
		"wildcard copies":   {`{r: [1, 2]}`, `{fromFieldPath: spec.list, toFieldPath: "spec.r[*]"}, {fromFieldPath: spec.a, toFieldPath: "spec.r[0][0]"}`, `{r: [[A, q], [p, q]]}`},
		"wildcard no match": {`{r: []}`, `{fromFieldPath: spec.a, toFieldPath: "spec.r[*].c"}`, `!wildcard matches nothing`},
		"star as a key":     {`{}`, `{fromFieldPath: spec.a, toFieldPath: "spec.*"}`, `{"*": A}`},
		"patch set":         {`{}`, `{fromFieldPath: spec.num, toFieldPath: spec.a}, {patchSetName: s}`, `{a: A, x: {z: 2}}`},
		"patch set error":   {`{x: 1}`, `{fromFieldPath: spec.a}, {type: PatchSet, patchSetName: s}`, `!patches[1] (patch 1 of set "s", spec.num to spec.x.z)`},
	}
	const sets = "patchSets: [{name: s, patches: [{fromFieldPath: spec.a}, {fromFieldPath: spec.num, toFieldPath: " +
		"spec.x.z}]}]\n"
	for dialect, d := range dialects {
		for name, tc := range cases {
			t.Run(dialect+"/"+name, func(t *testing.T) {
				got, err := renderR(t, mustCompile(t, d, sets+one(tc.base, `patches: [`+tc.patches+`]`)), request(t, composite, ""))
				expect(t, tc.want, got, err)
			})
		}
	}
}

func TestRequiredSource(t *testing.T) {
	input := one(`{size: base}`, `readinessChecks: [{type: None}], patches: [
		{fromFieldPath: spec.size, policy: {fromFieldPath: Required}}, {fromFieldPath: spec.zone}]`)
	const composite, why = `spec: {zone: b}`, `patches[0] (spec.size to spec.size): the composite has no spec.size, which is required`

	t.Run("withholds a new resource", func(t *testing.T) {
		state := mustRender(t, mustCompile(t, Function, input), request(t, composite, ""))
		equal(t, "withheld", map[string]string{"r": why}, state.Withheld)
		equal(t, "resources", 0, len(state.Resources))
		equal(t, "readiness", step.Unready, state.Composite.Readiness)
	})
	for name, tc := range map[string][2]string{
		"E11 added to an existing resource": {`spec: {zone: a}`, `{size: base, zone: b}`},
		"E12 source disappears":             {`spec: {size: 20, zone: a}`, `{size: 20, zone: b}`},
	} {
		t.Run(name, func(t *testing.T) {
			state := mustRender(t, mustCompile(t, Function, input), request(t, composite, tc[0]))
			expect(t, tc[1], state.Resources["r"].Object["spec"], state.Resources["r"].Err)
			equal(t, "warnings", []string{`resource "r": ` + why + `; the target keeps its value`}, warnings(state))

			r := mustRender(t, mustCompile(t, Legacy, input), request(t, composite, tc[0])).Resources["r"]
			expect(t, "!"+why, nil, r.Err)
			equal(t, "legacy", []any{step.Unready, "Thing"}, []any{r.Readiness, r.Object["kind"]})
		})
	}
	t.Run("keeps each wildcard target", func(t *testing.T) {
		s := mustCompile(t, Function, one(`{r: [a, a, a]}`, `patches: [{fromFieldPath: spec.x, toFieldPath: "spec.r[*]", policy: {fromFieldPath: Required}}]`))
		got, err := renderR(t, s, request(t, `{}`, `spec: {r: [b, c]}`))
		expect(t, `{r: [b, c, a]}`, got, err)
	})
}

func TestCompositePatches(t *testing.T) {
	to := func(from, to, more string) string {
		return fmt.Sprintf(`{type: ToCompositeFieldPath, fromFieldPath: %s, toFieldPath: %q, %s},`, from, to, more)
	}
	const live = `{v: V, m: {k: V, l: [V]}}`
	const legacyOnly = `, mergeOptions: {appendSlice: true}`
	const appending = `policy: {toFieldPath: AppendArray` + legacyOnly + `}`
	// warning is expected of the dialects whose names are in warns.
	cases := map[string]struct{ composite, patches, want, legacy, warns, warning string }{
		"only what is set": {composite: `status: {other: 1}`, patches: to("v", "status.v", ""), want: `status: {v: V}`},
		"combine": {
			patches: `{type: CombineToComposite, toFieldPath: status.c, combine: {string: {fmt: "%s%s"}, variables: [{fromFieldPath: v}, {fromFieldPath: m.k}]}}`,
			want:    `status: {c: VV}`,
		},
		"E13 annotation": {
			patches: to("v", "metadata.annotations[a.io/b]", ""), want: `metadata: {annotations: {a.io/b: V}}`,
			warns: "function", warning: `resource "r": patches[0] (v to metadata.annotations[a.io/b]) has no effect`,
		},
		"source gone": {
			composite: `{spec: {v: old}, status: {v: old}}`, patches: to("gone", "status.v", "") + to("gone", "spec.v", ""),
			want: `{}`, legacy: `status: {v: old}`,
		},
		"fresh beats kept": {composite: `status: {m: {old: 1}}`, patches: to("m", "status.m", "") + to("gone", "status.m", ""), want: `status: {m: {k: V, l: [V]}}`},
		"E12 required source gone": {
			composite: `status: {v: old}`, patches: to("gone", "status.v", "policy: {fromFieldPath: Required}"), want: `status: {v: old}`,
			warns: "function legacy", warning: "the resource has no gone, which is required",
		},
		"into an array": {
			composite: `spec: {a: [{x: 1}, {x: 2}]}`, patches: to("v", "spec.a[0].z", ""),
			want: `spec: {a: [{z: V}]}`, legacy: `spec: {a: [{x: 1, z: V}, {x: 2}]}`, warns: "function", warning: "has no effect",
		},
		"out of order": {patches: to("v", "status.a[1]", "") + to("v", "status.a[0]", ""), want: `status: {a: [V, V]}`},
		"gap":          {patches: to("v", "status.a[0]", "") + to("v", "status.a[2]", "") + to("v", "status.b[1]", ""), want: `status: {a: [V]}`},
		"merge": {
			composite: `status: {m: {old: 1, l: [U, V]}}`, patches: to("m", "status.m", appending),
			want: `status: {m: {k: V, l: [V]}}`, legacy: `status: {m: {old: 1, k: V, l: [U, V]}}`,
		},
		"merge leaves others' labels": {
			composite: `metadata: {labels: {theirs: a}}`, patches: to("m", "metadata.labels", appending),
			want: `metadata: {labels: {k: V, l: [V]}}`, warns: "function", warning: "has no effect",
		},
	}
	for dialect, d := range dialects {
		for name, tc := range cases {
			t.Run(dialect+"/"+name, func(t *testing.T) {
				patches := strings.ReplaceAll(tc.patches, legacyOnly, when(d == Legacy, legacyOnly))
				state := mustRender(t, mustCompile(t, d, one(`{}`, `patches: [`+patches+`]`)), request(t, tc.composite, live))
				expect(t, cmp.Or(when(d == Legacy, tc.legacy), tc.want), state.Composite.Object, nil)
				got, warns := strings.Join(warnings(state), "\n"), strings.Contains(tc.warns, dialect)
				if warns != (got != "") || warns && !strings.Contains(got, tc.warning) {
					t.Errorf("warnings: %q", got)
				}
			})
		}
	}
}

func TestLegacyOutboundFailureStillApplies(t *testing.T) {
	s := mustCompile(t, Legacy, one(`{}`, `readinessChecks: [{type: None}], patches: [
		{type: ToCompositeFieldPath, fromFieldPath: v, toFieldPath: status.v, transforms: [{map: {a: b}}]}]`))
	state := mustRender(t, s, request(t, `status: {v: old}`, `v: z`))
	expect(t, `status: {v: old}`, state.Composite.Object, state.Resources["r"].Err)
	equal(t, "readiness", step.Unready, state.Resources["r"].Readiness)
	equal(t, "warnings", []string{`resource "r": ` + state.Resources["r"].Reason}, warnings(state))
}

func TestEnvironment(t *testing.T) {
	input := `
environment:
  patches:
  - {fromFieldPath: spec.a, toFieldPath: e.a}
  - {type: FromEnvironmentFieldPath, fromFieldPath: e, toFieldPath: status.early}
  - {fromFieldPath: spec.b, toFieldPath: e.b, policy: {fromFieldPath: Required}}
` + one(`{}`, `patches: [
  {type: ToEnvironmentFieldPath, fromFieldPath: v, toFieldPath: e.v},
  {type: CombineToEnvironment, toFieldPath: w, combine: {string: {fmt: "<%s>"}, variables: [{fromFieldPath: v}]}},
  {type: FromEnvironmentFieldPath, fromFieldPath: e, toFieldPath: spec.e},
  {type: CombineFromEnvironment, toFieldPath: spec.c, combine: {string: {fmt: "%s%s"}, variables: [{fromFieldPath: w}, {fromFieldPath: kind}]}}]`)
	for _, d := range dialects {
		s := mustCompile(t, d, input)
		state := mustRender(t, s, request(t, `spec: {a: A, b: B}`, `v: V`))
		expect(t, `{e: {a: A, b: B, v: V}, c: <V>Environment}`, state.Resources["r"].Object["spec"], nil)
		expect(t, `status: {early: {a: A}}`, state.Composite.Object, nil)

		_, err := render(t, s, request(t, `spec: {a: A}`, ""))
		expect(t, `!environment.patches[2] (spec.b to e.b): the composite has no spec.b`, nil, err)
	}
}

func TestMissingBase(t *testing.T) {
	_, err := render(t, mustCompile(t, Function, `resources: [{name: r}]`), request(t, `{}`, ""))
	expect(t, `!resource "r" has no base`, nil, err)
}

func TestLegacyBaseName(t *testing.T) {
	for base, kept := range map[string]bool{
		`apiVersion: example.org/v1, metadata: {name: a}`:                                         false,
		`apiVersion: gateway.networking.k8s.io/v1, metadata: {name: a}`:                           false,
		`apiVersion: example.org/v1, metadata: {name: a, namespace: b}`:                           true,
		`apiVersion: example.org/v1, metadata: {name: a, annotations: {tenon.dev/adopt: "true"}}`: true,
		`apiVersion: v1, metadata: {name: a}`:                                                     true,
		`apiVersion: rbac.authorization.k8s.io/v1, metadata: {name: a}`:                           true,
	} {
		for _, d := range dialects {
			s, report := compile(t, d, `resources: [{name: r, base: {kind: K, `+base+`}}]`)
			name := object.Map(mustRender(t, s, request(t, `{}`, "")).Resources["r"].Object, "metadata")["name"]
			want := kept || d == Function
			equal(t, base, []bool{want, want}, []bool{name == "a", len(report.Warnings) == 0})
		}
	}
}

func TestReadiness(t *testing.T) {
	const live = `status: {s: up, num: 3, zero: 0, t: true, empty: "", conditions: [{type: Healthy, status: "True"}]}`
	cases := []struct{ checks, live, reason string }{
		{``, `status: {conditions: [{type: Ready, status: "True"}]}`, ""},
		{``, live, "waiting for condition Ready=True"},
		{
			``, `status: {conditions: [{type: Ready, status: "False", reason: Creating}, {type: Synced, status: "False", reason: ReconcileError, message: no quota}]}`,
			"Ready=False (Creating); Synced=False (ReconcileError): no quota",
		},
		{`{type: None}`, live, ""},
		{`{type: None}`, "", "not created yet"},
		{`{type: NonEmpty, fieldPath: status.empty}`, live, ""},
		{`{type: None}, {type: NonEmpty, fieldPath: status.x}`, live, "readinessChecks[1] waits for status.x to be set"},
		{`{type: MatchString, fieldPath: status.s, matchString: up}`, live, ""},
		{`{fieldPath: status.s, matchString: down}`, live, `readinessChecks[0] waits for status.s to be "down"`},
		{`{type: MatchInteger, fieldPath: status.num, matchInteger: 3}, {type: MatchInteger, fieldPath: status.zero, matchInteger: 0}`, live, ""},
		{`{fieldPath: status.num, matchInteger: 4}`, live, "readinessChecks[0] waits for status.num to be 4"},
		{`{type: MatchTrue, fieldPath: status.t}`, live, ""},
		{`{type: MatchTrue, fieldPath: status.s}`, live, "readinessChecks[0] waits for status.s to be true, but it is a string"},
		{`{type: MatchFalse, fieldPath: status.t}`, live, "readinessChecks[0] waits for status.t to be false"},
		{`{type: MatchFalse, fieldPath: status.x}`, live, "readinessChecks[0] waits for status.x to be false"},
		{`{matchCondition: {type: Healthy}}, {matchCondition: {type: Other, status: Unknown}}`, live, ""},
		{`{type: MatchCondition, matchCondition: {type: Healthy, status: "False"}}`, live, "Healthy=True"},
	}
	for _, d := range dialects {
		for _, tc := range cases {
			r := mustRender(t, mustCompile(t, d, one(`{}`, `readinessChecks: [`+tc.checks+`]`)), request(t, `{}`, tc.live)).Resources["r"]
			want := cmp.Or(when(tc.reason == "", step.Ready), when(d == Legacy, step.Unready))
			equal(t, tc.checks, []any{want, tc.reason}, []any{r.Readiness, r.Reason})
		}
	}
}

func TestConnectionDetails(t *testing.T) {
	const plain = `{name: port, value: "5432"}, {name: host, fromFieldPath: status.host}, {name: json, type: FromFieldPath, fromFieldPath: status.o}, {name: x, fromFieldPath: status.x}`
	const keys = `{fromConnectionSecretKey: password}, {name: pw, fromConnectionSecretKey: password}, {fromConnectionSecretKey: absent}`
	const live = `status: {host: db, o: {a: 1}}`
	cases := map[string]struct {
		details, live, want string
		reads               int
	}{
		"without the Secret": {plain, live, `{port: "5432", host: db, json: '{"a":1}'}`, 0},
		"one read":           {keys, live, `{password: s3, pw: s3}`, 1},
		"not created":        {plain + "," + keys, "", `{}`, 0},
	}
	for _, d := range dialects {
		for name, tc := range cases {
			req, state, reader := request(t, `{}`, tc.live), step.NewState(), &secrets{data: map[string][]byte{"password": []byte("s3"), "other": nil}}
			req.Reader = reader
			err := mustCompile(t, d, one(`{}`, `connectionDetails: [`+tc.details+`]`)).Run(t.Context(), req, state)
			got := map[string]any{}
			for key, value := range state.Composite.ConnectionDetails {
				got[key] = string(value)
			}
			expect(t, tc.want, got, err)
			equal(t, name, []int{tc.reads, 1}, []int{reader.reads, len(state.Resources)})
		}
		req := request(t, `{}`, live)
		req.Reader = &secrets{err: step.ErrPending}
		if _, err := render(t, mustCompile(t, d, one(`{}`, `connectionDetails: [`+keys+`]`)), req); !errors.Is(err, step.ErrPending) {
			t.Errorf("got %v, want ErrPending", err)
		}
	}
}

func TestComposedSecret(t *testing.T) {
	const namespaced = `{metadata: {name: db, namespace: ns}, spec: {crossplane: {}, env: prod`
	cases := map[string]struct{ composite, ref, want string }{
		"default":         {namespaced + `}}`, `{}`, `{name: db-connection, namespace: ns}`},
		"input":           {namespaced + `}}`, `{name: creds}`, `{name: creds, namespace: ns}`},
		"patched":         {namespaced + `}}`, `{name: creds, patches: [{fromFieldPath: spec.env, toFieldPath: name}]}`, `{name: prod, namespace: ns}`},
		"composite's own": {namespaced + `, writeConnectionSecretToRef: {name: own}}}`, `{name: creds}`, `{name: own, namespace: ns}`},
		"own, patched":    {namespaced + `, writeConnectionSecretToRef: {name: own, namespace: b}}}`, `{patches: [{fromFieldPath: spec.env, toFieldPath: name}]}`, `{name: prod, namespace: b}`},
		"cluster":         {`{metadata: {name: db}, spec: {crossplane: {}}}`, `{namespace: b}`, `{name: db-connection, namespace: b}`},
		"no namespace":    {`{metadata: {name: db}, spec: {crossplane: {}}}`, `{}`, ``},
		"legacy":          {`{metadata: {name: db}, spec: {}}`, `{namespace: b}`, ``},
	}
	for name, tc := range cases {
		t.Run(name, func(t *testing.T) {
			s := mustCompile(t, Function, "writeConnectionSecretToRef: "+tc.ref+"\n"+one(`{}`, `connectionDetails: [{name: k, value: hi}]`))
			state := mustRender(t, s, request(t, tc.composite, `{}`))
			var want *step.Resource
			if tc.want != "" {
				want = &step.Resource{Readiness: step.Ready, Object: decode[step.Object](t,
					`{apiVersion: v1, kind: Secret, type: connection.crossplane.io/v1alpha1, data: {k: aGk=}, metadata: `+tc.want+`}`)}
			}
			equal(t, "Secret", want, state.Resources["db-connection-secret"])
			equal(t, "warned", name == "no namespace", len(state.Results) > 0)
		})
	}
}

func TestComposedSecretHoldsEarlierDetails(t *testing.T) {
	state := step.NewState()
	state.Composite.ConnectionDetails["k"] = []byte("hi")
	req := request(t, `{metadata: {name: db, namespace: ns}, spec: {crossplane: {}}}`, `{}`)
	if err := mustCompile(t, Function, one(`{}`, ``)).Run(t.Context(), req, state); err != nil {
		t.Fatal(err)
	}
	equal(t, "data", step.Object{"k": "aGk="}, object.Map(deref(state.Resources["db-connection-secret"]).Object, "data"))
}
