package cli

import (
	"path/filepath"
	"strings"
	"testing"
)

// Exit code 1 means differences, so no mistake may have it.
func TestPlanExitsAboveOneOnAnyError(t *testing.T) {
	absent := filepath.Join(t.TempDir(), "absent")
	for says, args := range map[string][]string{
		"unknown flag":               {"--colour"},
		"at least one":               {},
		"use text, json or markdown": {"-f", "-", "-o", "yaml"},
		"NAME=HOST:PORT":             {"-f", "-", "--function", "kcl"},
		"absent":                     {"-f", absent},
		"the kubeconfig":             {"-f", "-"},
		"needs an argument":          {"-f"},
	} {
		var stdout, stderr strings.Builder
		stdin := strings.NewReader("{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}")
		code := Execute(t.Context(), NewRootCommand(), append([]string{"plan", "--kubeconfig", absent}, args...),
			stdin, &stdout, &stderr)
		if code != 2 || stdout.Len() > 0 || !strings.Contains(stderr.String(), says) {
			t.Errorf("plan %v: code %d, %q and %q, want 2 and %q", args, code, &stdout, &stderr, says)
		}
	}
}

func TestProgressBarRedrawsOnlyWhenItGrows(t *testing.T) {
	var out strings.Builder
	bar := &progressBar{w: &out}
	for done := 1; done <= 1000; done++ {
		bar.show("Rendering", done, 1000)
	}
	if draws := strings.Count(out.String(), "\r"); draws != 31 || !strings.HasSuffix(out.String(), "#] 1000/1000") {
		t.Errorf("it was drawn %d times, want 31, ending full: %q", draws, &out)
	}
}
