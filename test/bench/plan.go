package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/pkg/errors"
)

// A scenario is a group of the table's rows that can be run by itself.
type scenario struct {
	name, about string
	// anyWorkload says that it does not bring Compositions of its own, and
	// anyCluster that it neither restarts the engine nor leaves objects behind.
	anyWorkload, anyCluster bool
}

var scenarios = []scenario{
	{"claims", "one claim and a batch: time, requests, CPU and memory; at rest; after a restart", true, true},
	{"many", "a larger batch: time and memory", true, true},
	{"fleet", "the cost of a claim as their number grows tenfold; a new claim after a restart", true, false},
	{"shards", "the cost of a claim over three shards, as their number grows tenfold", false, false},
	{"sweep", "a user's edit, while a Composition's edit reaches every claim", false, false},
	{"edit", "a Composition edit that changes one of five resources", false, false},
	{"parts", "a composite whose resources become ready one at a time", false, false},
	{"churn", "providers that keep updating status", false, false},
	{"variants", "go-templating, a graph, classes and a connection Secret", false, false},
	{"render", "one render, with no cluster: the workload, and the largest public Go templates", false, false},
	{"nesting", "composites that nest 30 deep, against 3 deep", false, false},
	{"chain", "a composite whose resources each wait for the one before", false, false},
	{"xrds", "many XRDs, and the first claim of a new one", false, false},
	{"crds", "a provider with many CRDs that nothing uses", false, false},
	{"lookups", "composites that each look up an object by name", false, false},
	{"unrelated", "other people's ConfigMaps and Secrets", false, false},
}

func scenarioNames() []string {
	var all []string
	for _, s := range scenarios {
		all = append(all, s.name)
	}
	return all
}

func checkScenarios(names []string) error {
	for _, name := range names {
		if !slices.Contains(scenarioNames(), name) {
			return errors.Errorf("there is no scenario %q: choose from %s", name, strings.Join(scenarioNames(), ", "))
		}
	}
	return nil
}

// A job is what one engine does on one cluster.
type job struct {
	title   string
	engine  *engine
	measure func(context.Context, *trial) error
	// estimate is rough, and for two cores.
	estimate time.Duration
	// inProcess says that it needs neither a cluster nor the engine's processes.
	inProcess bool
}

// Parts of the estimates.
const (
	setUpTime = 15 * time.Second
	countTime = 2*quietPeriod + creationHold
)

// takes returns those of the named scenarios that are selected, and that an engine can run.
func (o options) takes(e *engine, names ...string) []string {
	var taken []string
	for _, s := range scenarios {
		if slices.Contains(names, s.name) && slices.Contains(o.scenarios, s.name) && slices.Contains(e.Scenarios, s.name) &&
			(s.anyWorkload || e.Workload == "") && (s.anyCluster || o.kubeconfig == "") {
			taken = append(taken, s.name)
		}
	}
	return taken
}

// plan puts the engines side by side within each scenario, so that a machine
// whose speed drifts treats them alike.
func plan(o options) ([]job, error) {
	engines, err := o.engines()
	if err != nil {
		return nil, err
	}
	jobs := o.renderJobs(engines)
	add := func(scenarios []string, build func(e *engine, taken []string) job) {
		// The floor alone says nothing, unless that is what was asked for.
		competes := func(e *engine) bool { return !e.isFloor() && len(o.takes(e, scenarios...)) > 0 }
		if !o.floorOnly && !slices.ContainsFunc(engines, competes) {
			return
		}
		for _, e := range engines {
			if taken := o.takes(e, scenarios...); len(taken) > 0 {
				j := build(e, taken)
				j.engine, j.estimate = cmp.Or(j.engine, e), j.estimate+setUpTime
				j.title = e.Name + ": " + strings.Join(taken, ", ") + j.title
				jobs = append(jobs, j)
			}
		}
	}
	for run := 1; run <= o.runs; run++ {
		add([]string{"claims"}, func(e *engine, _ []string) job { return o.claimsJob(e, run) })
	}
	add([]string{"edit", "parts", "churn", "variants"}, o.countsJob)
	add([]string{"nesting"}, o.nestingJob)
	add([]string{"chain"}, o.chainJob)
	add([]string{"unrelated"}, func(*engine, []string) job {
		return job{measure: measureUnrelated, estimate: 2*countTime + time.Duration(o.unrelated)*3*time.Millisecond}
	})
	add([]string{"xrds"}, func(*engine, []string) job {
		return job{measure: measureXRDs, estimate: (1+newXRDs)*countTime + time.Duration(o.xrds)*600*time.Millisecond}
	})
	add([]string{"crds"}, func(*engine, []string) job {
		return job{measure: measureCRDs, estimate: 2*countTime + time.Duration(o.crds)*150*time.Millisecond}
	})
	add([]string{"lookups"}, func(e *engine, _ []string) job {
		return job{measure: measureLookups, estimate: 2*countTime + time.Duration(o.lookups)*e.Pace.Duration}
	})
	add([]string{"sweep"}, func(e *engine, _ []string) job {
		return job{measure: measureSweep, estimate: 3*countTime + time.Duration(2*o.many)*e.Pace.Duration}
	})
	add([]string{"many", "fleet"}, func(e *engine, taken []string) job {
		goal := o.goal(taken)
		return job{
			measure:  func(ctx context.Context, t *trial) error { return measureGrowth(ctx, t, taken) },
			estimate: time.Duration(len(o.stages(goal)))*countTime + time.Duration(goal)*e.Pace.Duration,
		}
	})
	add([]string{"shards"}, func(e *engine, _ []string) job {
		return job{
			engine: e.sharded(), measure: measureShards, estimate: 3*countTime + time.Duration(o.sharded)*e.Pace.Duration,
		}
	})
	return jobs, nil
}

func (o options) claimsJob(e *engine, run int) job {
	j := job{
		title:    fmt.Sprintf(", run %d of %d", run, o.runs),
		measure:  func(ctx context.Context, t *trial) error { return measureClaims(ctx, t, run == 1) },
		estimate: countTime + time.Duration(o.claims)*e.Pace.Duration,
	}
	if run == 1 && !e.isFloor() {
		j.estimate += o.idle + 2*countTime
	}
	return j
}

// countsJob shares one cluster, since counts do not depend on what else it holds.
func (o options) countsJob(e *engine, taken []string) job {
	batch := countTime + time.Duration(o.sample)*e.Pace.Duration
	steps := map[string]job{
		"edit":     {measure: measureEdit, estimate: 2 * batch},
		"parts":    {measure: measureParts, estimate: countTime + time.Duration(o.parts)*500*time.Millisecond},
		"churn":    {measure: measureChurn, estimate: 2 * batch},
		"variants": {measure: measureVariants, estimate: 5 * batch},
	}
	j := job{measure: func(ctx context.Context, t *trial) error {
		for _, name := range taken {
			if err := steps[name].measure(ctx, t); err != nil {
				return errors.Wrap(err, name)
			}
		}
		return nil
	}}
	for _, name := range taken {
		j.estimate += steps[name].estimate
	}
	return j
}

func estimate(jobs ...job) time.Duration {
	var total time.Duration
	for _, j := range jobs {
		total += j.estimate
	}
	return total.Round(10 * time.Second)
}
