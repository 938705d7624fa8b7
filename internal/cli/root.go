// Package cli holds the commands of the tenon program.
package cli

import (
	"context"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/pkg/errors"
	"github.com/spf13/cobra"
)

// stopTimeout is how long a command may take to end after a signal. Nothing is
// lost by leaving then: etcd has synced every write that it acknowledged.
const stopTimeout = 6 * time.Second

// Main runs the command that the program's arguments name, and returns its exit code.
func Main() int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()

	done := make(chan error, 1)
	go func() { done <- newRootCommand().ExecuteContext(ctx) }()
	select {
	case err := <-done:
		return exitCode(err)
	case <-ctx.Done():
	}
	select {
	case err := <-done:
		return exitCode(err)
	case <-time.After(stopTimeout):
		return 0
	}
}

func exitCode(err error) int {
	var coded interface{ ExitCode() int }
	if errors.As(err, &coded) {
		return coded.ExitCode()
	}
	if err != nil {
		return 1
	}
	return 0
}

func newRootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:          "tenon",
		Short:        "A composition engine for Kubernetes that runs Crossplane's manifests unchanged",
		SilenceUsage: true,
	}
	root.AddCommand(newUpCommand(), newMigrateCommand(), newVersionCommand())
	return root
}
