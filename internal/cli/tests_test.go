package cli

import (
	"os"
	"strings"
	"testing"
)

func filesWithTests() map[string]string {
	files := crossplaneFiles()
	files["test.yaml"] = `
apiVersion: tenon.dev/v1alpha1
kind: CompositionTest
metadata: {name: bucket}
spec:
  files: [composition.yaml, functions.yaml]
  cases:
  - name: passes
    inputFile: xr.yaml
    context: {apiextensions.crossplane.io/environment: {owner: me}}
    expect: {resources: {bucket: {spec: {region: eu, owner: me}}}}
  - {name: fails, inputFile: xr.yaml, expect: {resources: {bucket: {spec: {region: us}}}}}
  - {name: snapshot, inputFile: xr.yaml, snapshot: a.snapshot}`
	return files
}

func TestTestCommand(t *testing.T) {
	for _, tc := range []struct {
		line  string
		code  int
		texts []string
	}{
		{"test test.yaml ./test.yaml", 1, []string{"ok    bucket/passes", "FAIL  bucket/fails (test.yaml:2)", `want "us", got "eu"`, "1 passed, 2 failed"}},
		{"test test.yaml --run bucket/pass", 0, []string{"1 passed, 0 failed"}},
		{"test test.yaml --run snap --update", 0, []string{"(wrote a.snapshot)"}},
		{"test test.yaml -o junit", 1, []string{"stdout:\n<?xml", `tests="3" failures="2"`, "!passed,"}},
		{"test test.yaml --run none", 2, []string{"no tests found"}},
		{"test xr.yaml", 2, []string{"no tests found"}},
		{"test test.yaml --run (", 2, []string{"--run"}},
		{"test test.yaml -o xml", 2, []string{"use text or junit"}},
		{"test test.yaml --bogus", 2, []string{"unknown flag"}},
		{"test gone.yaml", 2, []string{"cannot read gone.yaml"}},
		{"test", 2, []string{"name a file"}},
		{"__complete test test.yaml --run=", 0, []string{"bucket/fails\n"}},
	} {
		t.Run(tc.line, func(t *testing.T) { renderIn(t, filesWithTests(), tc.line).expect(t, tc.code, tc.texts...) })
	}
}

func TestTestWritesItsReportWhenCasesFail(t *testing.T) {
	renderIn(t, filesWithTests(), "test test.yaml --junit report.xml").expect(t, 1, "1 passed")
	report, err := os.ReadFile("report.xml")
	must(t, err)
	if !strings.Contains(string(report), `<testcase name="fails" classname="bucket" file="test.yaml"`) {
		t.Error(string(report))
	}
}
