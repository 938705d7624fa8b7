package comptest

import (
	"encoding/xml"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/tenon-dev/tenon/internal/kube/manifest"
	"github.com/tenon-dev/tenon/internal/preview/render"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// platform needs no XRD. Its Secret holds the composite's spec.password.
const platform = `
apiVersion: apiextensions.crossplane.io/v1
kind: Composition
metadata: {name: outer}
spec:
  compositeTypeRef: {apiVersion: example.org/v1, kind: XOuter}
  resources:
  - name: secret
    base: {apiVersion: v1, kind: Secret, metadata: {namespace: team}}
    patches: [{fromFieldPath: spec.password, toFieldPath: stringData.password}]
    readinessChecks: [{type: None}]
  - name: inner
    base: {apiVersion: example.org/v1, kind: XInner}
    patches:
    - {type: ToCompositeFieldPath, fromFieldPath: status.id}
    - {type: ToCompositeFieldPath, fromFieldPath: status.id, toFieldPath: status.again, transforms: [{type: map, map: {a: b}}]}
    connectionDetails: [{fromConnectionSecretKey: token}]
---
apiVersion: apiextensions.crossplane.io/v1
kind: Composition
metadata: {name: inner}
spec:
  compositeTypeRef: {apiVersion: example.org/v1, kind: XInner}
  writeConnectionSecretsToNamespace: team
  resources:
  - name: part
    base:
      apiVersion: cloud.example.org/v1
      kind: Part
      spec: {ports: [1, 2], script: "a\nb\n", writeConnectionSecretToRef: {name: s, namespace: team}}
    patches: [{type: ToCompositeFieldPath, fromFieldPath: status.id}]
    connectionDetails: [{fromConnectionSecretKey: token}]
`

const input = `input: {apiVersion: example.org/v1, kind: XOuter, metadata: {name: x}, spec: {password: hunter22}}`

func testOf(cases string) string {
	return `{apiVersion: tenon.dev/v1alpha1, kind: CompositionTest, metadata: {name: t}, spec: {cases: [` + cases + `]}}`
}

// load writes the platform and a test into dir, and reads the folder.
func load(t *testing.T, dir, test string) (*Suite, error) {
	t.Helper()
	must(t, os.WriteFile(filepath.Join(dir, "all.yaml"), []byte(platform+"---\n"+test), 0o600))
	return loadPaths(t, dir)
}

func loadPaths(t *testing.T, paths ...string) (*Suite, error) {
	t.Helper()
	docs, err := manifest.Reader{}.Read(paths...)
	must(t, err)
	s, err := Load(docs, render.Options{})
	if err == nil {
		t.Cleanup(s.Close)
	}
	return s, err
}

func runOne(t *testing.T, dir, fields string, o Options) Result {
	t.Helper()
	s, err := load(t, dir, testOf(`{name: c, `+fields+`}`))
	must(t, err)
	return slices.Collect(s.Run(t.Context(), o))[0]
}

// expectFailure takes "" for a pass.
func expectFailure(t *testing.T, r Result, want string) {
	t.Helper()
	got := strings.Join(r.Failures, "\n")
	if (got == "") != (want == "") || !strings.Contains(got, want) {
		t.Errorf("the failures are:\n%s\nwant %q", got, want)
	}
	if leak := regexp.MustCompile(`hunter2|aHVudGVy|t0ken`).FindString(got); leak != "" {
		t.Errorf("a secret value is in:\n%s", got)
	}
}

func TestExpectations(t *testing.T) {
	const token = `observedConnectionDetails: {inner/part: {token: t0ken}}, `
	for _, tc := range []struct{ fields, want string }{
		{`expect: {resources: {inner/part: {spec: {ports: [1, 2], other: null}, status: {id: null}}, inner: {}}}`, ""},
		{`expect: {resources: {inner/part: {spec: {ports: [1, "2"]}}}}`, `resource inner/part: spec.ports[1]: want "2", got 2`},
		{`expect: {resources: {inner/part: {spec: {ports: [1]}}}}`, "want [1], got [1,2]"},
		{`expect: {resources: {inner/part: {spec: {ports: null}}}}`, "want no such field, got [1,2]"},
		{`expect: {resources: {inner/part: {spec: {other: {}}}}}`, "want {}, got no such field"},
		{`expect: {resources: {inner/part: {spec: {script: "a\nc\n"}}}}`, "-c\n+b"},
		{`expect: {resources: {part: {}}}`, "these are: inner, inner/part, secret"},
		{`expect: {resources: {secret: {stringData: {password: hunter22}, data: {password: aHVudGVyMjI=}}}}`, ""},
		{`expect: {resources: {secret: {stringData: {password: hunter23}}}}`, "stringData.password: the values differ, and are masked"},
		{`expect: {resources: {secret: {data: null}}}`, "got a masked value"},
		{`expect: {resources: {secret: {dta: null}}}`, "dta: kind Secret has no such field"},
		{`expect: {composite: {spec: {password: other}}}`, `got "[redacted]"`},
		{`expect: {absent: [part]}`, ""},
		{`expect: {absent: [inner/part]}`, "want it absent"},
		{`expect: {ready: false, composite: {status: {conditions: [{type: Ready, reason: Creating}]}}}`, ""},
		{`expect: {composite: {status: {conditions: [{type: Ready, status: "True"}]}}}`, `status.conditions.Ready.status: want "True", got "False"`},
		{`expect: {ready: true}`, "want true, got false: Unready resources: inner"},
		{`assumeReady: true, expect: {ready: true, warnings: []}`, ""},
		{`observed: {inner/part: {status: {id: a}}}, expect: {composite: {status: {id: a}}, resources: {inner: {status: {id: a}}}}`, ""},
		{`observed: {inner: {status: {id: a, conditions: [{type: Ready, status: "True"}]}}}, expect: {ready: true, composite: {status: {again: b}}}`, ""},
		{`observed: {inner/part: {spec: {seen: 1}}}, expect: {resources: {inner/part: {spec: {seen: 1}}}}`, "got no such field"},
		{`observed: {prat: {status: {}}}, expect: {ready: false}`, "observed.prat: it is not rendered"},
		{`observed: {secret: {staus: {}}}, expect: {ready: false}`, "staus: kind Secret has no such field"},
		{`observed: {inner/part: {status: {id: z}}}, expect: {warnings: ["status.again"]}`, ""},
		{`observed: {inner/part: {status: {id: z}}}, expect: {warnings: []}`, "want no warnings"},
		{`expect: {warnings: [anything]}`, "got none"},
		{token + `expect: {connectionDetails: {token: t0ken, other: null}}`, ""},
		{token + `expect: {connectionDetails: {token: t0kens}}`, "are masked"},
		{token + `expect: {connectionDetails: {token: null}}`, "want it absent"},
		{`expect: {connectionDetails: {token: t0ken}}`, "it is absent"},
		{`observedConnectionDetails: {secret: {a: b}}, expect: {ready: false}`, "would not read them"},
		{`expect: {error: anything}`, "got none"},
	} {
		t.Run(tc.fields, func(t *testing.T) {
			expectFailure(t, runOne(t, t.TempDir(), input+", "+tc.fields, Options{}), tc.want)
		})
	}
}

func TestErrorsMustBeExpected(t *testing.T) {
	broken := strings.Replace(input, "password:", "compositionRef: {name: gone}, password:", 1)
	for expect, want := range map[string]string{
		`error: does not exist`: "",
		`error: another`:        "",
		`error: timed out`:      `want an error that says "timed out", got: compositionRef`,
		`absent: [secret]`:      "unexpected error: compositionRef",
		`ready: false`:          "unexpected error",
	} {
		expectFailure(t, runOne(t, t.TempDir(), broken+", expect: {"+expect+"}", Options{}), want)
	}
}

func TestMistakesInATest(t *testing.T) {
	const valid = `{name: c, ` + input + `, expect: {ready: true}}`
	one := func(fields string) string { return testOf(`{name: c, ` + input + `, ` + fields + `}`) }
	for _, tc := range []struct{ test, want string }{
		{"", "no tests found"},
		{testOf(""), "spec.cases: is required"},
		{
			strings.Replace(testOf(valid), "CompositionTest", "CompositionTests", 1),
			"a test has apiVersion tenon.dev/v1alpha1 and kind CompositionTest",
		},
		{strings.Replace(testOf(valid), "tenon.dev/v1alpha1", "tenon.io/v1alpha1", 1), "a test has apiVersion"},
		{strings.Replace(testOf(valid), "spec: {cases", "spec: {files: [gone.yaml], cases", 1), "spec.files: cannot read"},
		{testOf(valid + ", " + valid), `cases[0] is also named "c"`},
		{one(`expcet: {ready: true}`), `CompositionTest t: unknown field "spec.cases[0].expcet"`},
		{one(`expect: {Ready: true}`), `unknown field "spec.cases[0].expect.Ready"`},
		{one(`expect: {ready: "yes"}`), "ready of type bool"},
		{one(`expect: {composite: {}, resources: {}, absent: [], ready: null}`), "expects nothing"},
		{one(`expect: {error: ""}`), "expect.error: is empty"},
		{one(`expect: {warnings: [""]}`), "an entry is empty"},
		{one(`expect: {resources: {secret: null}}`), "expect.resources.secret: is empty"},
		{one(`snapshot: all.yaml`), "must end in .snapshot"},
		{one(`snapshot: ../up.snapshot`), "lie in the test's folder"},
		{one(`inputFile: x.yaml, snapshot: a.snapshot`), "either here or in inputFile"},
		{one(`objects: [{kind: Secret}], snapshot: a.snapshot`), "objects[0]: this object has no apiVersion"},
		{testOf(`{name: c, input: {apiVersion: v1, kind: X}, snapshot: a.snapshot}`), "input: this object has no metadata.name"},
		{testOf(`{name: c, inputFile: all.yaml, snapshot: a.snapshot}`), "has 0 claims and composites"},
		{testOf(`{name: c, ` + input + `, snapshot: a.snapshot}, {name: d, ` + input + `, snapshot: ./a.snapshot}`), "is also that of t/c"},
	} {
		if _, err := load(t, t.TempDir(), tc.test); err == nil || !strings.Contains(err.Error(), tc.want) {
			t.Errorf("the error is %v, want %q", err, tc.want)
		}
	}
}

func TestSnapshotCannotLinkOutOfItsFolder(t *testing.T) {
	dir, outside := t.TempDir(), t.TempDir()
	must(t, os.Symlink(outside, filepath.Join(dir, "golden")))
	must(t, os.Symlink(filepath.Join(outside, "absent"), filepath.Join(dir, "a.snapshot")))
	for _, path := range []string{"a.snapshot", "golden/a.snapshot"} {
		_, err := load(t, dir, testOf(`{name: c, `+input+`, snapshot: `+path+`}`))
		if err == nil || !strings.Contains(err.Error(), "must be a file in the test's folder") {
			t.Errorf("%s: got %v", path, err)
		}
	}
}

func TestSnapshotLinksOnlyToASnapshot(t *testing.T) {
	for target, want := range map[string]string{
		"b.snapshot": "", ".env": "does not end in .snapshot", "gone": "is missing", ".git/gone.snapshot": "is missing",
		".git/config": "Git's own", ".git/b.snapshot": "Git's own",
	} {
		dir := t.TempDir()
		must(t, os.Mkdir(filepath.Join(dir, ".git"), 0o700))
		for _, name := range []string{"b.snapshot", ".env", ".git/config", ".git/b.snapshot"} {
			must(t, os.WriteFile(filepath.Join(dir, name), nil, 0o600))
		}
		must(t, os.Symlink(target, filepath.Join(dir, "a.snapshot")))
		_, err := load(t, dir, testOf(`{name: c, `+input+`, snapshot: a.snapshot}`))
		if (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", target, err, want)
		}
	}
}

func TestPathsStayInTheRepository(t *testing.T) {
	dir := t.TempDir()
	must(t, os.Symlink(t.TempDir(), filepath.Join(dir, "away")))
	valid := testOf(`{name: c, ` + input + `, expect: {ready: true}}`)
	for _, path := range []string{"../x.yaml", "away", "away/x.yaml", t.TempDir(), ".git/config"} {
		for field, test := range map[string]string{
			"spec.files": strings.Replace(valid, "spec: {cases", "spec: {files: ['"+path+"'], cases", 1),
			"inputFile":  strings.Replace(valid, input, "inputFile: '"+path+"'", 1),
		} {
			refused := regexp.MustCompile(regexp.QuoteMeta(field+": "+path) + " is (outside|one of Git's)")
			if _, err := load(t, dir, test); err == nil || !refused.MatchString(err.Error()) {
				t.Errorf("%s: %s: got %v", field, path, err)
			}
		}
	}
}

func TestSnapshots(t *testing.T) {
	dir, fields := t.TempDir(), input+", snapshot: golden/a.snapshot"
	path := filepath.Join(dir, "golden", "a.snapshot")
	expectFailure(t, runOne(t, dir, fields, Options{}), "does not exist: write it with --update")
	if r := runOne(t, dir, fields+", expect: {ready: true}", Options{Update: true}); r.Updated != "" {
		t.Error("a failed case wrote its snapshot")
	}
	if r := runOne(t, dir, fields, Options{Update: true}); r.Updated != path || len(r.Failures) > 0 {
		t.Fatalf("%+v", r)
	}
	if r := runOne(t, dir, fields, Options{Update: true}); r.Updated != "" {
		t.Error("an unchanged snapshot was written again")
	}
	text, err := os.ReadFile(path)
	must(t, err)
	if regexp.MustCompile(`hunter2|aHVudGVy`).Match(text) {
		t.Errorf("a Secret's value is in:\n%s", text)
	}
	must(t, os.WriteFile(path, []byte("\ufeff"+strings.ReplaceAll(string(text), "\n", "\r\n")), 0o600))
	expectFailure(t, runOne(t, dir, fields, Options{}), "")
	expectFailure(t, runOne(t, dir, strings.Replace(fields, "hunter22", "hunter23", 1), Options{}), "+  password: masked-")
}

func TestJUnit(t *testing.T) {
	var out strings.Builder
	must(t, WriteJUnit(&out, []Result{
		{Test: "a", Case: "ok"},
		{Test: "a", Case: `<"bad">`, Failures: []string{"x & y\n]]>\x1b", "more"}},
		{Test: "b", Case: "ok"},
	}))
	var got junitReport
	must(t, xml.Unmarshal([]byte(out.String()), &got))
	if got.Tests != 3 || got.Failures != 1 || len(got.Suites) != 2 || got.Suites[0].Failures != 1 ||
		got.Suites[0].Cases[0].Failure != nil {
		t.Fatal(out.String())
	}
	if c := got.Suites[0].Cases[1]; c.Name != `<"bad">` || c.Failure.Message != "x & y" || !strings.HasSuffix(c.Failure.Text, "\nmore") {
		t.Error(out.String())
	}
}

func TestExamplesAndTheManual(t *testing.T) {
	page, err := os.ReadFile("../../../docs/how-to/test-compositions.md")
	must(t, err)
	var blocks []string
	for _, m := range regexp.MustCompile("(?s)```yml\n(.*?)```").FindAllStringSubmatch(string(page), -1) {
		blocks = append(blocks, m[1])
	}
	documented := filepath.Join(t.TempDir(), "documented.yaml")
	must(t, os.WriteFile(documented, []byte(strings.Join(blocks, "---\n")), 0o600))

	for _, paths := range [][]string{
		{"../../../examples/quickstart/tests"},
		{"../../../examples/pipeline"},
		{"../../../examples/quickstart/definition.yaml", "../../../examples/quickstart/composition.yaml", documented},
	} {
		s, err := loadPaths(t, paths...)
		must(t, err)
		for r := range s.Run(t.Context(), Options{}) {
			expectFailure(t, r, "")
		}
	}
}
