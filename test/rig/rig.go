// Package rig runs Tenon as real processes on loopback, for tests that kill
// them: an API server, replicas of the controller, and between the two a proxy
// that records requests and can misbehave. It links no API server itself, and
// also holds the small helpers that the suites and the benchmark share.
package rig

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/util/wait"
)

const (
	// PollInterval is the time between two looks at something that is awaited.
	PollInterval = 50 * time.Millisecond
	// Patience guards against a hang. It leaves room for a busy machine.
	Patience = 5 * time.Minute
)

// Program returns the path of tenon or tenon-controller. It is in the folder that
// TENON_TEST_BIN names, or without that variable it is built into dir.
func Program(ctx context.Context, name, dir string) (string, error) {
	if built := os.Getenv("TENON_TEST_BIN"); built != "" {
		return exec.LookPath(filepath.Join(built, name))
	}
	// Debugging information would take up much of the link, and stack traces do without it.
	build := exec.CommandContext(ctx, "go", "build", "-ldflags=-s -w", "-o", dir, "github.com/tenon-dev/tenon/cmd/"+name)
	out, err := build.CombinedOutput()
	return filepath.Join(dir, name), errors.Wrapf(err, "cannot build %s: %s", name, out)
}

// Await polls until done returns true or an error.
func Await(ctx context.Context, what string, done wait.ConditionWithContextFunc) error {
	return errors.Wrapf(wait.PollUntilContextTimeout(ctx, PollInterval, Patience, true, done), "waiting for %s", what)
}

// Sleep returns early, with the cause, if ctx ends.
func Sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// Must ends the test if there is an error.
func Must(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}
