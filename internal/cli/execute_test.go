package cli

import (
	"context"
	"io"
	"strings"
	"testing"

	"github.com/spf13/cobra"
)

func TestAnAbandonedCommandDoesNotSucceed(t *testing.T) {
	signalled, cancel := context.WithCancel(t.Context())
	cancel()
	for server, want := range map[string]int{"": exitInterrupted, "true": 0} {
		root := &cobra.Command{Use: "tenon"}
		root.AddCommand(&cobra.Command{
			Use: "stuck", Annotations: map[string]string{AnnotationServer: server},
			Run: func(*cobra.Command, []string) { <-t.Context().Done() },
		})
		if got := executeUntil(signalled, 0, root, []string{"stuck"}, nil, io.Discard, io.Discard); got != want {
			t.Errorf("server %q: the exit code is %d, want %d", server, got, want)
		}
	}
}

func TestBadCommandLines(t *testing.T) {
	files := crossplaneFiles()
	for line, want := range map[string]string{
		"catalog provison":                  `did you mean "provision"?`,
		"rollout stauts":                    `did you mean "status"?`,
		"migrate forward":                   "use back or check",
		"uninstall -o yaml":                 "use text, wide or json",
		"run database/ backup":              "KIND/NAME",
		"run database/a/b backup":           "KIND/NAME",
		"run database/a backup --timeout 0": "--timeout must be above zero",
		// Like a pipe, it has no size to ask for.
		"render xr.yaml composition.yaml --context-files a=/dev/zero": "is larger than",
	} {
		if got := renderIn(t, files, line); got.code != 1 || !strings.Contains(got.stderr, want) {
			t.Errorf("%s: got %+v, want %q", line, got, want)
		}
	}
}
