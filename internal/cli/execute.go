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
	"google.golang.org/grpc/grpclog"
)

const (
	// stopTimeout is how long a command may take to end after a signal.
	stopTimeout = 6 * time.Second
	// exitInterrupted is what shells report for Ctrl-C. No command gives it another meaning.
	exitInterrupted = 130
	// AnnotationServer is on a command for which a signal is the normal end, however long it takes to stop.
	AnnotationServer = "server"
)

// Main runs the command that the program's arguments name, and returns its exit code.
func Main(root *cobra.Command) int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	// A failed call is reported by its caller. gRPC would log each attempt to connect as well.
	grpclog.SetLoggerV2(grpclog.NewLoggerV2(io.Discard, io.Discard, io.Discard))
	return executeUntil(ctx, stopTimeout, root, os.Args[1:], os.Stdin, os.Stdout, os.Stderr)
}

// executeUntil is Execute, but gives up on a command that has not ended within a time after ctx has.
func executeUntil(
	ctx context.Context, limit time.Duration, root *cobra.Command, args []string,
	stdin io.Reader, stdout, stderr io.Writer,
) int {
	abandoned := exitInterrupted
	if cmd, _, err := root.Find(args); err == nil && cmd.Annotations[AnnotationServer] != "" {
		abandoned = 0
	}
	done := make(chan int, 1)
	go func() { done <- Execute(ctx, root, args, stdin, stdout, stderr) }()
	select {
	case code := <-done:
		return code
	case <-ctx.Done():
	}
	select {
	case code := <-done:
		return code
	case <-time.After(limit):
		return abandoned
	}
}

// Execute runs one command line, and returns its exit code.
func Execute(ctx context.Context, root *cobra.Command, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	root.SetArgs(args)
	root.SetIn(stdin)
	root.SetOut(stdout)
	root.SetErr(stderr)
	var coded interface{ ExitCode() int }
	switch err := root.ExecuteContext(ctx); {
	case errors.As(err, &coded):
		return coded.ExitCode()
	case err != nil:
		return 1
	}
	return 0
}

// An exitError makes the program exit with a code other than 1.
type exitError struct {
	error
	code int
}

func (e exitError) ExitCode() int { return e.code }

// exitWith gives an error its exit code. It returns nil for nil.
func exitWith(code int, err error) error {
	if err == nil {
		return nil
	}
	return exitError{err, code}
}

// exitSilently ends a command whose output has already said what is wrong.
func exitSilently(cmd *cobra.Command, code int) error {
	cmd.SilenceErrors = true
	return exitError{errors.Errorf("exit code %d", code), code}
}
