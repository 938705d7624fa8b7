package cli

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tenon-dev/tenon/internal/authoring/scaffold"
	"github.com/tenon-dev/tenon/internal/authoring/shorthand/shorthandtest"
)

func runAuthoring(t *testing.T, stdin string, args ...string) (stdout, stderr string, code int) {
	t.Helper()
	var out, diagnostics strings.Builder
	code = Execute(t.Context(), NewRootCommand(), args, strings.NewReader(stdin), &out, &diagnostics)
	return out.String(), diagnostics.String(), code
}

func TestAuthoringCommands(t *testing.T) {
	foo, _, _ := runAuthoring(t, "", "xrd", "new", "Foo", "--group", "example.org", "name:string", "fav_number:integer")
	bar, _, _ := runAuthoring(t, "", "xrd", "new", "Bar", "--group", "example.org", "--scope", "Cluster", "-o", "json")
	both := foo + "---\n" + bar
	impossible := strings.Replace(foo, "type: integer",
		"type: integer\n                x-kubernetes-validations: [{rule: self != self}]", 1)
	required := strings.Replace(impossible, "          spec:\n", "          spec:\n            required: [fav_number]\n",
		1)
	const coder = "\U0001F469\u200d\U0001F4BB"
	emoji := strings.Replace(foo, "type: integer", `{type: integer, description: "`+coder+`"}`, 1)
	dotted := strings.Replace(foo, "kind: Foo", "kind: Foo.", 1)

	for _, c := range []struct {
		line, stdin    string
		code           int
		stdout, stderr string
	}{
		{line: "xrd new Foo --group a.org b:int a:int", stdout: "b:\n                type: integer\n              a:"},
		{line: "xrd new Foo --group a.org a:strng", code: 1, stderr: `argument "a:strng"`},
		{line: "xrd new Foo --group a.org --force", code: 1, stderr: "--out"},
		{line: "xrd new Foo --group a.org -o wide", code: 1, stderr: "yaml or json"},
		{line: "xrd new", code: 1, stderr: "name the kind"},
		{line: "xrd nwe", code: 1, stderr: `did you mean "new"?`},
		{line: "xrd crds - -o json", stdin: foo, stdout: `"kind": "List"`},
		{
			line: "xrd crds -", stdin: strings.Replace(foo, "type: integer", "{type: integer, const: 1}", 1),
			stdout: "name: foos.example.org", stderr: "const is left out",
		},
		{
			line: "xrd crds -", stdin: strings.Replace(foo, "type: integer", "type: int", 1), code: 1,
			stderr: "<stdin>:1: CompositeResourceDefinition xfoos.example.org: ",
		},
		{line: "xrd docs -", stdin: both, stdout: "\n# Bar\n"},
		{line: "xrd import - --kind B", stdin: `{apiVersion: a.org/v1, kind: A, metadata: {name: a}, b: 1}`, stdout: "kind: XB", stderr: "b becomes spec.b"},
		{line: "example -", stdin: foo, stdout: "namespace: default\n# Every field is optional"},
		{
			line:  "example - --full --name a --namespace=",
			stdin: foo, stdout: "  name: a\nspec:\n  name: example\n  fav_number: 1\n",
		},
		{
			line: "example -", stdin: both,
			stdout: "---\napiVersion: example.org/v1alpha1\nkind: Bar\nmetadata:\n  name: example\nspec: {}\n",
		},
		{line: "example - --kind xfoos", stdin: both, stdout: "kind: XFoo\n"},
		{line: "example - --kind Fooo", stdin: both, code: 1, stderr: `did you mean "Foo"?`},
		{line: "example - --version v2", stdin: foo, code: 1, stderr: "use v1alpha1"},
		{line: "example - --full", stdin: impossible, stdout: "name: example", stderr: "spec.fav_number is left out"},
		{line: "example -", stdin: required, code: 2, stdout: "fav_number:", stderr: "self != self"},
		{line: "example -", code: 1, stderr: "no CompositeResourceDefinition"},
		{line: "example - --full", stdin: emoji, stdout: coder},
		{line: "xrd docs -", stdin: emoji, stdout: coder},
		{line: "example -", stdin: dotted, code: 1, stderr: `spec.claimNames.kind: "Foo." is not valid`},
		{line: "xrd docs -", stdin: dotted, code: 1, stderr: `"Foo." is not valid`},
		{line: "xrd crds -", stdin: dotted, code: 1, stderr: `"Foo." is not valid`},
		{line: "migrate --help", stdout: "Examples:\n  tenon migrate check"},
		{line: "example", code: 1, stderr: "name a file"},
		{line: "__complete xrd new Foo a:list:inte", stdout: "a:list:integer\n", stderr: "NoSpace"},
	} {
		t.Run(c.line, func(t *testing.T) {
			stdout, stderr, code := runAuthoring(t, c.stdin, strings.Fields(c.line)...)
			holds := func(got, want string) bool { return strings.Contains(got, want) && (want != "" || got == "") }
			if code != c.code || !holds(stdout, c.stdout) || !holds(stderr, c.stderr) {
				t.Errorf("exit code %d\nstdout:\n%s\nstderr:\n%s", code, stdout, stderr)
			}
		})
	}
}

func TestXRDNewKeepsEditedFiles(t *testing.T) {
	dir := t.TempDir()
	args := []string{"xrd", "new", "Foo", "--group", "example.org", "--out", dir}
	edited := filepath.Join(dir, "composition.yaml")
	if err := os.WriteFile(edited, []byte("mine"), 0o600); err != nil {
		t.Fatal(err)
	}
	_, stderr, code := runAuthoring(t, "", args...)
	if entries, _ := os.ReadDir(dir); code != 1 || !strings.Contains(stderr, edited) || len(entries) != 1 {
		t.Errorf("exit code %d, %d files: %s", code, len(entries), stderr)
	}
	if stdout, stderr, code := runAuthoring(t, "", append(args, "--force")...); code != 0 ||
		!strings.Contains(stdout, edited) {
		t.Errorf("exit code %d: %s", code, stderr)
	}
}

func TestStarterPassesEveryOfflineCommand(t *testing.T) {
	for seed := range uint64(30) {
		dir, scope := t.TempDir(), scaffold.Scopes()[seed%3]
		var fields []string
		if seed >= 3 {
			fields = shorthandtest.Random(seed)
		}
		for _, args := range [][]string{
			append([]string{"xrd", "new", "Foo", "--group", "example.org", "--scope", scope, "--out", dir}, fields...),
			{"validate", dir}, {"render", dir}, {"test", dir},
		} {
			stdout, stderr, code := runAuthoring(t, "", args...)
			if code != 0 || strings.Contains(strings.ToLower(stdout+stderr), "warning:") {
				t.Fatalf("seed %d, %q: %s exits with %d:\n%s%s", seed, fields, args[0], code, stdout, stderr)
			}
		}
	}
}

func TestStarterValidatesWithNothingUnchecked(t *testing.T) {
	dir := t.TempDir()
	runAuthoring(t, "", "xrd", "new", "Foo", "--group", "example.org", "--out", dir, "size:string")
	if stdout, stderr, code := runAuthoring(t, "", "validate", "--strict", dir); code != 0 ||
		strings.Contains(stdout+stderr, "not checked") {
		t.Errorf("exit code %d\n%s%s", code, stdout, stderr)
	}
}
