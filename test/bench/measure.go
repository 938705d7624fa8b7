package main

import (
	"context"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"
)

const (
	// singles is how many lone claims are timed, after one that warms caches.
	singles = 5

	// pause lets the server fall idle between them.
	pause = 300 * time.Millisecond
)

// A load makes claims with the given names, and returns once all are done.
type load func(ctx context.Context, names []string) error

func names(prefix string, n int) []string {
	all := make([]string, n)
	for i := range all {
		all[i] = fmt.Sprintf("%s-%d", prefix, i)
	}
	return all
}

func timed(ctx context.Context, run load, names []string) (float64, error) {
	start := time.Now()
	err := run(ctx, names)
	return time.Since(start).Seconds(), err
}

func measureSingles(ctx context.Context, run load, r result) error {
	var times []float64
	for _, name := range names("single", 1+singles) {
		seconds, err := timed(ctx, run, []string{name})
		if err != nil {
			return err
		}
		times = append(times, seconds)
		if err := sleep(ctx, pause); err != nil {
			return err
		}
	}
	r[oneReady] = median(times[1:])
	return nil
}

func measureBatch(ctx context.Context, c *cluster, run load, claims int, r result) error {
	before, err := c.settle(ctx)
	if err != nil {
		return err
	}
	if r[allReady], err = timed(ctx, run, names("stack", claims)); err != nil {
		return err
	}
	after, err := c.settle(ctx)
	made := after.minus(before)
	r[writes], r[reads] = made.writes/float64(claims), made.reads/float64(claims)
	return err
}

// share divides names among workers, each of which does one at a time.
func share(ctx context.Context, workers int, names []string, do func(ctx context.Context, worker int, name string) error) error {
	queue := make(chan string, len(names))
	for _, name := range names {
		queue <- name
	}
	close(queue)
	group, ctx := errgroup.WithContext(ctx)
	for worker := range workers {
		group.Go(func() error {
			for name := range queue {
				if err := do(ctx, worker, name); err != nil {
					return err
				}
			}
			return nil
		})
	}
	return group.Wait()
}
