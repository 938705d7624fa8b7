// Package rig runs Tenon as real processes on loopback, for tests that kill
// them: an API server, replicas of the controller, and between the two a proxy
// that records requests and can misbehave. It links no API server itself.
package rig

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/util/wait"
)

// These variables name binaries to use instead of building them, such as a
// controller that has the race detector.
const (
	EnvTenon      = "TENON_TEST_CLI"
	EnvController = "TENON_TEST_CONTROLLER"
)

// startTimeout leaves room for a machine that is busy with other work.
const startTimeout = 3 * time.Minute

// Binaries are the paths of Tenon's two programs.
type Binaries struct{ Tenon, Controller string }

// Build builds into dir the binaries that the environment does not name.
func Build(ctx context.Context, dir string) (Binaries, error) {
	tenon, err := binary(ctx, dir, "tenon", EnvTenon)
	if err != nil {
		return Binaries{}, err
	}
	controller, err := binary(ctx, dir, "tenon-controller", EnvController)
	return Binaries{Tenon: tenon, Controller: controller}, err
}

func binary(ctx context.Context, dir, name, variable string) (string, error) {
	if path := os.Getenv(variable); path != "" {
		_, err := os.Stat(path)
		return path, errors.Wrapf(err, "%s must be the absolute path of %s", variable, name)
	}
	path := filepath.Join(dir, name)
	// Debugging information would take up much of the link, and stack traces do without it.
	out, err := exec.CommandContext(ctx, "go", "build", "-ldflags=-s -w", "-o", path, "github.com/tenon-dev/tenon/cmd/"+name).CombinedOutput()
	return path, errors.Wrapf(err, "cannot build %s: %s", name, out)
}

func await(ctx context.Context, what string, done wait.ConditionWithContextFunc) error {
	return errors.Wrapf(wait.PollUntilContextTimeout(ctx, 50*time.Millisecond, startTimeout, true, done), "waiting for %s", what)
}
