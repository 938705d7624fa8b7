// Package cli holds the commands of the tenon program.
package cli

import (
	"context"
	"io"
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

	done := make(chan int, 1)
	go func() { done <- Run(ctx, os.Args[1:], os.Stdin, os.Stdout, os.Stderr) }()
	select {
	case code := <-done:
		return code
	case <-ctx.Done():
	}
	select {
	case code := <-done:
		return code
	case <-time.After(stopTimeout):
		return 0
	}
}

// Run runs one command line, and returns its exit code.
func Run(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	root := newRootCommand()
	root.SetArgs(args)
	root.SetIn(stdin)
	root.SetOut(stdout)
	root.SetErr(stderr)
	return exitCode(root.ExecuteContext(ctx))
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
	root.AddCommand(
		newXRDCommand(), newExampleCommand(), newValidateCommand(), newRenderCommand(), newTestCommand(),
		newUpCommand(), newRolloutCommand(), newCatalogCommand(), newMigrateCommand(), newVersionCommand(),
	)
	return root
}
