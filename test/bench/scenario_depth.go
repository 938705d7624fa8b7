package main

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/tenon-dev/tenon/test/bench/workload"
)

// The depths that are compared.
const (
	shallow = 3
	deep    = 30
)

const (
	shallowCPU    figure = "nesting.cpuSecondsEachShallow"
	deepCPU       figure = "nesting.cpuSecondsEachDeep"
	shallowWrites figure = "nesting.writesEachShallow"
	deepWrites    figure = "nesting.writesEachDeep"
	chainReady    figure = "chain.seconds"
	chainWrites   figure = "chain.writesEachLink"
	chainCPU      figure = "chain.cpuSecondsEachLink"
)

func depthRows() []row {
	nested, links := fullSizes.nested, fullSizes.links
	byCPU, byWrites := &reference{"3 deep", "", shallowCPU}, &reference{"3 deep", "", shallowWrites}
	return []row{
		{"Engine CPU a claim nested 30 deep, of #", nested, milliseconds, []figure{deepCPU}, byCPU, atMost("12 x", 12)},
		{"Writes a claim nested 30 deep, of #", nested, count, []figure{deepWrites}, byWrites, nil},
		{"A chain of # resources ready", links, seconds, []figure{chainReady}, nil, atMost("30 s: not throttled", 30)},
		{"Writes a link, in a chain of #", links, count, []figure{chainWrites}, nil, nil},
		{"Engine CPU a link, in a chain of #", links, milliseconds, []figure{chainCPU}, nil, nil},
	}
}

func (o options) nestingJob(e *engine, _ []string) job {
	return job{measure: measureNesting, estimate: 6*countTime + time.Duration(2*deep*o.nested)*e.Pace.Duration}
}

func (o options) chainJob(e *engine, _ []string) job {
	return job{measure: measureChain, estimate: countTime + time.Duration(o.links)*e.Pace.Duration}
}

// measureNesting makes batches of one size at both depths. It repeats the shallow one until that has made as many
// composites, and so has taken enough CPU time to measure. All XRDs are started first, by a claim each.
func measureNesting(ctx context.Context, t *trial) (err error) {
	loads := map[int]*load{}
	for _, depth := range []int{shallow, deep} {
		if loads[depth], err = t.warmLoad(ctx, workload.Nested(fmt.Sprint("nested", depth), depth)); err != nil {
			return err
		}
	}
	for _, v := range []struct {
		depth       int
		cpu, writes figure
	}{{shallow, shallowCPU, shallowWrites}, {deep, deepCPU, deepWrites}} {
		claims := t.nested * deep / v.depth
		c, err := t.costOf(ctx, fmt.Sprintf("%d claims, %d deep", claims, v.depth), func() error {
			for batch := range slices.Chunk(names("stack", claims), t.nested) {
				if err := loads[v.depth].run(ctx, batch); err != nil {
					return err
				}
			}
			return nil
		})
		if err != nil {
			return err
		}
		t.recordUsage(c.after, v.cpu, t.nested, c.cpuSeconds()/float64(claims))
		t.record(v.writes, t.nested, c.requests.sum(call.isWrite)/float64(claims))
	}
	return nil
}

// measureChain times one claim, each of whose resources waits for the one before. A short chain pays for what the
// engine does only once.
func measureChain(ctx context.Context, t *trial) error {
	if _, err := t.warmLoad(ctx, workload.Chain("short", 2)); err != nil {
		return err
	}
	l, err := t.claimLoad(ctx, workload.Chain("chain", t.links))
	if err != nil {
		return err
	}
	c, err := t.batch(ctx, l, "stack", 1)
	if err != nil {
		return err
	}
	t.record(chainReady, t.links, c.seconds)
	t.record(chainWrites, t.links, c.requests.sum(call.isWrite)/float64(t.links))
	t.recordUsage(c.after, chainCPU, t.links, c.cpuSeconds()/float64(t.links))
	return nil
}
