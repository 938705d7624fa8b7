package main

import (
	"context"
	"maps"
	"time"

	"github.com/pkg/errors"

	"github.com/tenon-dev/tenon/test/rig"
)

const (
	// quietPeriod with no request means that an engine has settled, provided
	// that it used no more than quietCPU seconds meanwhile.
	quietPeriod = 3 * time.Second
	quietCPU    = 0.15

	// settleLimit ends the wait for an engine that never does.
	settleLimit = time.Minute
)

// A trial is one engine on one cluster.
type trial struct {
	*cluster
	options
	engine  *engine
	results results
	// processes is nil for the floor, and for an engine that was already running.
	processes *processes
}

// try runs a job, and adds its figures to r as they come.
func try(ctx context.Context, o options, j job, r results) error {
	if j.inProcess {
		return j.measure(ctx, &trial{options: o, engine: j.engine, results: r})
	}
	c, err := openCluster(ctx, o.kubeconfig)
	if err != nil {
		return err
	}
	defer c.close()
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	t := &trial{cluster: c, options: o, engine: j.engine, results: r}
	if len(j.engine.Processes) == 0 {
		return j.measure(ctx, t)
	}

	kubeconfig, err := c.plane.WriteKubeconfig()
	if err != nil {
		return err
	}
	if t.processes, err = newProcesses(j.engine.dir, c.plane.Dir(), kubeconfig, fail); err != nil {
		return err
	}
	if err = t.processes.setUp(ctx, j.engine.Setup); err == nil {
		err = t.start(ctx)
	}
	if err == nil {
		err = j.measure(ctx, t)
	}
	if ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	return t.processes.close(err)
}

func (t *trial) start(ctx context.Context) error { return t.processes.start(ctx, t.engine.Processes) }

func (t *trial) record(f figure, size int, value float64) {
	k := key{t.engine.Name, f, size}
	t.results[k] = append(t.results[k], value)
}

// recordUsage records a figure that comes from u, unless u is unknown.
func (t *trial) recordUsage(u usage, f figure, size int, value float64) {
	if u.known {
		t.record(f, size, value)
	}
}

func (t *trial) usage() usage {
	if t.processes != nil {
		return usageOf(t.processes.groups)
	}
	return usageOf(t.pids)
}

// settle returns the running total of requests once it has stopped moving, so
// that work which trails a claim's readiness is counted too.
func (t *trial) settle(ctx context.Context) (requests, error) {
	last, err := t.requests(ctx)
	for deadline := time.Now().Add(settleLimit); err == nil; {
		previous, used := last, t.usage().cpuSeconds
		if err := rig.Sleep(ctx, quietPeriod); err != nil {
			return nil, err
		}
		if last, err = t.requests(ctx); maps.Equal(last, previous) && t.usage().cpuSeconds-used <= quietCPU {
			break
		}
		if time.Now().After(deadline) {
			progress("  still busy after %s: going on", settleLimit)
			break
		}
	}
	return last, err
}

// A cost is what some work took of an engine.
type cost struct {
	// seconds is the time of the work alone. The rest lasts until the engine settles.
	seconds       float64
	requests      requests
	before, after usage
}

func (c cost) cpuSeconds() float64 { return c.after.cpuSeconds - c.before.cpuSeconds }

// costOf does some work between two moments at which the engine is settled.
func (t *trial) costOf(ctx context.Context, what string, work func() error) (cost, error) {
	before, err := t.settle(ctx)
	if err != nil {
		return cost{}, err
	}
	c, start := cost{before: t.usage()}, time.Now()
	if err := work(); err != nil {
		return c, errors.Wrap(err, what)
	}
	c.seconds = time.Since(start).Seconds()
	after, err := t.settle(ctx)
	if err != nil {
		return c, err
	}
	c.requests, c.after = after.minus(before), t.usage()
	progress("  %s: %.1f s; %s", what, c.seconds, c.requests)
	return c, nil
}
