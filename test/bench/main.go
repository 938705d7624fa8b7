// Command bench measures engines on the workload, beside the floor: a bare
// client that makes only the writes that a ready claim needs.
package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/pkg/errors"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := bench(ctx, os.Args[1:], os.Stdout)
	stop()
	if err != nil {
		progress("Error: %v", err)
		os.Exit(1)
	}
}

func bench(ctx context.Context, args []string, out io.Writer) error {
	o, err := parseOptions(args)
	if err != nil {
		return err
	}
	jobs, err := plan(o)
	if err != nil {
		return err
	}
	if len(jobs) == 0 {
		return errors.New("no engine can run the chosen scenarios: " +
			"--kubeconfig has claims and many, another workload also fleet, and an --engine file those that it lists")
	}
	if o.estimateOnly {
		for _, j := range jobs {
			_, _ = fmt.Fprintf(out, "%8s  %s\n", estimate(j), j.title) // The last write reports a failure.
		}
		_, err := fmt.Fprintf(out, "%8s  in all, roughly, on two cores\n", estimate(jobs...))
		return err
	}

	// What was measured is worth showing even if the rest failed.
	measured, failure := runJobs(ctx, o, jobs)
	_, err = io.WriteString(out, table(measured))
	return cmp.Or(err, failure)
}

// runJobs returns the jobs' figures. A job that fails does not stop the rest.
func runJobs(ctx context.Context, o options, jobs []job) (results, error) {
	measured, start := results{}, time.Now()
	var failed []string
	for i, j := range jobs {
		progress("[%d/%d] %s (%s gone, roughly %s to go)",
			i+1, len(jobs), j.title, time.Since(start).Round(time.Second), estimate(jobs[i:]...))
		if err := try(ctx, o, j, measured); err != nil {
			progress("  failed: %v", err)
			failed = append(failed, j.title)
		}
		if ctx.Err() != nil {
			return measured, context.Cause(ctx)
		}
	}
	if len(failed) > 0 {
		return measured, errors.Errorf("these steps failed: %s", strings.Join(failed, "; "))
	}
	return measured, nil
}

func progress(format string, args ...any) { _, _ = fmt.Fprintf(os.Stderr, format+"\n", args...) }
