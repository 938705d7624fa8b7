// Package rig runs Tenon as real processes on loopback, for tests that kill
// them: an API server, replicas of the controller, and between the two a proxy
// that records requests and can misbehave. It links no API server itself.
package rig

import (
	"context"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/util/wait"
)

// startTimeout leaves room for a machine that is busy with other work.
const startTimeout = 3 * time.Minute

// Binaries are the paths of Tenon's two programs.
type Binaries struct{ Tenon, Controller string }

// Build builds both programs into dir.
func Build(ctx context.Context, dir string) (Binaries, error) {
	return Binaries{Tenon: filepath.Join(dir, "tenon"), Controller: filepath.Join(dir, "tenon-controller")}, build(ctx, dir, "...")
}

// BuildController builds only tenon-controller into dir, and returns its path.
func BuildController(ctx context.Context, dir string) (string, error) {
	return filepath.Join(dir, "tenon-controller"), build(ctx, dir, "tenon-controller")
}

func build(ctx context.Context, dir, programs string) error {
	// Debugging information would take up much of the link, and stack traces do without it.
	out, err := exec.CommandContext(ctx, "go", "build", "-ldflags=-s -w", "-o", dir, "github.com/tenon-dev/tenon/cmd/"+programs).CombinedOutput()
	return errors.Wrapf(err, "cannot build the programs: %s", out)
}

func await(ctx context.Context, what string, done wait.ConditionWithContextFunc) error {
	return errors.Wrapf(wait.PollUntilContextTimeout(ctx, 50*time.Millisecond, startTimeout, true, done), "waiting for %s", what)
}
