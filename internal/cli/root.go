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
		Use:   "tenon",
		Short: "A composition engine for Kubernetes that runs Crossplane's manifests unchanged",
		Example: `  tenon xrd new Foo --group example.org name:string --out foo
  tenon validate foo
  tenon trace database/orders -n store
  source <(tenon completion bash)`,
		SilenceUsage: true,
	}
	addGroup(root, "author", "Write and check an API, with no cluster:",
		newXRDCommand(), newExampleCommand(), newValidateCommand(), newRenderCommand(), newTestCommand())
	addGroup(root, "use", "Run, order and debug:", newUpCommand(), newCatalogCommand(), newTraceCommand())
	addGroup(root, "change", "Change a live platform:", newPlanCommand(), newRolloutCommand(), newMigrateCommand())
	addGroup(root, "operate", "Put Tenon in a cluster, or take it out:", newManifestsCommand(), newUninstallCommand())
	root.AddCommand(newVersionCommand())
	addVersionFlag(root)
	return root
}

// addGroup adds commands under one heading of the help.
func addGroup(root *cobra.Command, id, title string, commands ...*cobra.Command) {
	root.AddGroup(&cobra.Group{ID: id, Title: title})
	for _, cmd := range commands {
		cmd.GroupID = id
	}
	root.AddCommand(commands...)
}
