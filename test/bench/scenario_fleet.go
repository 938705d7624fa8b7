package main

import (
	"context"
	"fmt"
	"slices"
	"time"
)

// fleetRatio is how many times larger the fleet is than what it is compared with.
const fleetRatio = 10

// stages returns the numbers of claims at which a growing cluster pauses. They
// do not depend on how far it goes, so every engine and the floor reach a given
// number in the same way.
func (s sizes) stages(goal int) []int {
	all := []int{s.fleet / fleetRatio, s.many, s.fleet}
	slices.Sort(all)
	return slices.DeleteFunc(slices.Compact(all), func(n int) bool { return n > goal })
}

// goal returns how many claims the scenarios many and fleet need between them.
func (s sizes) goal(scenarios []string) int {
	n := 0
	for _, name := range scenarios {
		n = max(n, map[string]int{"many": s.many, "fleet": s.fleet}[name])
	}
	return n
}

// measureGrowth fills one cluster in stages. The time to a number of claims is
// the sum of the stages so far, without the pauses.
func measureGrowth(ctx context.Context, t *trial, scenarios []string) error {
	l, err := t.ownLoad(ctx)
	if err != nil {
		return err
	}
	if err := l.run(ctx, []string{"warm-up"}); err != nil {
		return err
	}
	at, made := map[int]cost{}, 0
	for _, n := range t.stages(t.goal(scenarios)) {
		c, err := t.batch(ctx, l, fmt.Sprint("to-", n), n-made)
		if err != nil {
			return err
		}
		if made > 0 {
			c.seconds, c.before = c.seconds+at[made].seconds, at[made].before
		}
		at[n], made = c, n
		if n == t.many && slices.Contains(scenarios, "many") {
			t.record(manyReady, n, c.seconds)
			t.recordUsage(c.after, manyMemory, n, c.after.peakBytes)
		}
	}
	if !slices.Contains(scenarios, "fleet") {
		return t.tidy(ctx, l)
	}

	// What an engine holds with no claims is left out: spread over more claims,
	// it would hide a cost that grows.
	for f, n := range map[[2]figure]int{{baseTime, baseMemory}: t.fleet / fleetRatio, {fleetTime, fleetMemory}: t.fleet} {
		c := at[n]
		t.record(f[0], t.fleet, c.seconds/float64(n))
		t.recordUsage(c.after, f[1], t.fleet, c.after.addedTo(c.before)/float64(n))
	}
	// The first claims also pay for what any load needs, such as the collector's headroom.
	tenth, all := at[t.fleet/fleetRatio].after, at[t.fleet].after
	t.recordUsage(all, laterMemory, t.fleet, all.addedTo(tenth)/float64(t.fleet-t.fleet/fleetRatio))
	seconds, err := t.restartAndServe(ctx, l, "after-restart")
	if err != nil {
		return err
	}
	t.record(fleetRestart, t.fleet, seconds)
	return nil
}

// restartAndServe returns the time from the new engine's start until a claim,
// created at that moment, is done.
func (t *trial) restartAndServe(ctx context.Context, l *load, claim string) (float64, error) {
	t.processes.stop()
	start := time.Now()
	if err := t.start(ctx); err != nil {
		return 0, err
	}
	err := l.run(ctx, []string{claim})
	return time.Since(start).Seconds(), err
}
