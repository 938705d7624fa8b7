package soak

import (
	"context"
	"slices"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
)

func (tr *trial) testResharding(t *testing.T) {
	tr.reshard(t, 3)
	// The teams' namespaces fall to all three shards.
	for _, team := range teams {
		tr.perform(t, operation{Kind: "claim: create", Steps: tr.createClaimIn(team)})
	}
	tr.settle(t)
	tr.rest(t, quietPeriod)
	three := filter(tr.fleet.requests(time.Time{}), func(r request) bool { return r.by.shards == 3 })
	must(t, slices.Concat(tr.outsideShard(three), inWrongBucket(tr.objectLog.present())).orNil())
	for shard := range 3 {
		if !slices.ContainsFunc(three, func(r request) bool {
			return r.by.shard == shard && r.changes() && r.Resource == widgets.Plural
		}) {
			t.Errorf("shard %d has composed nothing", shard)
		}
	}

	tr.reshard(t, 1)
	tr.rest(t, quietPeriod)
}

// reshard makes operations before, during and after a rolling update.
func (tr *trial) reshard(t *testing.T, shards int) {
	t.Helper()
	rolled := make(chan error, 1)
	go func() { rolled <- tr.fleet.roll(t.Context(), shards) }()
	began := tr.planned
	for len(rolled) == 0 {
		tr.perform(t, tr.next())
		// The load must leave a slow machine the time to start the new replicas.
		time.Sleep(time.Duration(tr.planned-began) * time.Millisecond)
	}
	must(t, <-rolled)
	during := tr.planned - began
	for range roundLength / 3 {
		tr.perform(t, tr.next())
	}
	tr.settle(t)
	t.Logf("The change to --shards %d took place during %d of %d operations", shards, during, tr.planned-began)
}

// roll starts new replicas beside the old ones, and once they are ready stops
// the old ones one after another.
func (f *fleet) roll(ctx context.Context, shards int) error {
	old := f.running()
	added, err := f.start(shards, 1)
	if err != nil {
		return err
	}
	var starting errgroup.Group
	for _, m := range added {
		starting.Go(func() error { return m.AwaitReady(ctx) })
	}
	if err := starting.Wait(); err != nil {
		return err
	}
	for _, m := range old {
		// In this time the new replicas look at the Leases, and must keep out.
		time.Sleep(time.Second)
		f.trial.note("%s is stopped", m)
		if err := m.Process().Stop(); err != nil {
			return err
		}
	}
	return nil
}
