// Command bench measures an engine on the workload, beside the floor: a bare
// client that makes only the writes that a ready claim needs.
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/pkg/errors"
)

type options struct {
	controller, kubeconfig string
	floorOnly              bool
	claims, runs           int
	idle, timeout          time.Duration
}

func main() {
	var o options
	flags := flag.NewFlagSet("bench", flag.ExitOnError)
	flags.StringVar(&o.controller, "controller", "", "path of the tenon-controller to measure, on a fresh control plane for each run")
	flags.StringVar(&o.kubeconfig, "kubeconfig", "", "measure whichever engine already runs in this cluster")
	flags.BoolVar(&o.floorOnly, "floor-only", false, "measure no engine")
	flags.IntVar(&o.claims, "claims", 300, "claims in each run")
	flags.IntVar(&o.runs, "runs", 3, "runs of which to report the medians")
	flags.DurationVar(&o.idle, "idle", 2*time.Minute, "how long to watch the settled engine in the first run; 0 to skip")
	flags.DurationVar(&o.timeout, "timeout", 10*time.Minute, "how long to wait for claims to be ready")
	_ = flags.Parse(os.Args[1:]) // It exits on an error.

	if err := bench(o); err != nil {
		progress("Error: %v", err)
		os.Exit(1)
	}
}

func bench(o options) error {
	if !o.floorOnly && (o.controller == "") == (o.kubeconfig == "") {
		return errors.New("give either --controller or --kubeconfig")
	}
	if o.claims < 1 || o.runs < 1 {
		return errors.New("--claims and --runs must be at least 1")
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()

	var floors, engines []result
	for run := 1; run <= o.runs; run++ {
		progress("Run %d of %d: the floor", run, o.runs)
		floor, err := measureOn(ctx, o, measureFloor)
		if err != nil {
			return errors.Wrap(err, "cannot measure the floor")
		}
		floors = append(floors, floor)
		if o.floorOnly {
			continue
		}

		progress("Run %d of %d: the engine", run, o.runs)
		thisRun := o
		if run > 1 {
			thisRun.idle = 0
		}
		engine, err := measureOn(ctx, thisRun, measureEngine)
		if err != nil {
			return errors.Wrap(err, "cannot measure the engine")
		}
		engines = append(engines, engine)
	}
	_, err := fmt.Print(table(o, medians(floors), medians(engines)))
	return err
}

func measureOn(ctx context.Context, o options, measure func(context.Context, *cluster, options) (result, error)) (result, error) {
	c, err := openCluster(ctx, o.kubeconfig)
	if err != nil {
		return nil, err
	}
	defer c.close()
	return measure(ctx, c, o)
}

func progress(format string, args ...any) { _, _ = fmt.Fprintf(os.Stderr, format+"\n", args...) }
