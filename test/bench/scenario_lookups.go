package main

import (
	"context"

	"github.com/pkg/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tenon-dev/tenon/test/bench/workload"
)

const (
	lookupWatches figure = "lookups.watches"
	lookupReads   figure = "lookups.readsEach"
)

func lookupRows() []row {
	n := fullSizes.lookups
	return []row{
		{"Watches added as # composites each look up a Secret", n, count, of(lookupWatches), nil, atMost("25", 25)},
		{"Reads a composite, as # each look up a Secret", n, count, of(lookupReads), nil, nil},
	}
}

// measureLookups counts every watch that the server gains with the XRD, the
// garbage collector's and the benchmark's own included.
func measureLookups(ctx context.Context, t *trial) error {
	if _, err := t.warmLoad(ctx, workload.Reference()); err != nil {
		return err
	}
	before, err := t.watches(ctx, anyResource)
	if err != nil {
		return err
	}
	c, err := t.lookUp(ctx, t.lookups)
	if err != nil {
		return err
	}
	after, err := t.watches(ctx, anyResource)
	if err != nil {
		return err
	}
	t.record(lookupWatches, t.lookups, after-before)
	t.record(lookupReads, t.lookups, c.requests.sum(call.isRead)/float64(t.lookups))
	return nil
}

// lookUp makes n claims that are done only once each has read a Secret of its own.
func (t *trial) lookUp(ctx context.Context, n int) (cost, error) {
	l, err := t.claimLoad(ctx, workload.LookingUp("lookups"))
	if err != nil {
		return cost{}, err
	}
	err = share(ctx, connections, names("stack", n), func(ctx context.Context, connection int, name string) error {
		client := t.clients[connection].Resource(secrets).Namespace(workload.Namespace)
		_, err := client.Create(ctx, workload.LookedUp(name), metav1.CreateOptions{})
		return errors.Wrapf(err, "cannot create Secret %s", name)
	})
	if err != nil {
		return cost{}, err
	}
	return t.batch(ctx, l, "stack", n)
}
