package main

import (
	"context"
	"fmt"
	"hash/crc32"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/tenon-dev/tenon/test/bench/workload"
)

const (
	shardedBaseTime   figure = "shards.secondsEachAtATenth"
	shardedBaseMemory figure = "shards.bytesEachAtATenth"
	shardedTime       figure = "shards.secondsEach"
	shardedMemory     figure = "shards.bytesEach"

	shards = 3
	// tenants is how many namespaces the claims are spread over, since one namespace is in one shard.
	tenants = 60
)

func shardRows() []row {
	n, within := fullSizes.sharded, atMost("1.2 x", 1.2)
	return []row{
		{"Time a claim, of # over three shards", n, milliseconds, of(shardedTime), tenth(shardedBaseTime), within},
		{"Memory added a claim, of # over three shards", n, kibibytes, of(shardedMemory), tenth(shardedBaseMemory), within},
	}
}

// sharded returns the engine as one process for each shard.
func (e engine) sharded() *engine {
	command := e.Processes[0]
	e.Processes = nil
	for i := range shards {
		e.Processes = append(e.Processes, fmt.Sprintf("%s --leader-elect --shards %d --shard %d", command, shards, i))
	}
	return &e
}

// measureShards compares the cost of a claim at two sizes. Memory is that of all shards together.
func measureShards(ctx context.Context, t *trial) error {
	w, namespaces := workload.Reference(), names("tenant", tenants)
	for _, name := range namespaces {
		w.Definitions = append(w.Definitions, &unstructured.Unstructured{Object: document{
			"apiVersion": "v1", "kind": "Namespace", "metadata": document{"name": name},
		}})
	}
	w.NamespaceOf = func(claim string) string { return namespaces[crc32.ChecksumIEEE([]byte(claim))%tenants] }
	l, err := t.claimLoad(ctx, w)
	if err != nil {
		return err
	}
	// Every shard pays for its watches before the measuring begins.
	if err := l.run(ctx, names("warm-up", tenants)); err != nil {
		return err
	}
	base := t.sharded / fleetRatio
	first, err := t.batch(ctx, l, "first", base)
	if err != nil {
		return err
	}
	rest, err := t.batch(ctx, l, "rest", t.sharded-base)
	if err != nil {
		return err
	}
	t.record(shardedBaseTime, t.sharded, first.seconds/float64(base))
	t.record(shardedTime, t.sharded, (first.seconds+rest.seconds)/float64(t.sharded))
	t.recordUsage(first.after, shardedBaseMemory, t.sharded, first.after.addedTo(first.before)/float64(base))
	t.recordUsage(rest.after, shardedMemory, t.sharded, rest.after.addedTo(first.before)/float64(t.sharded))
	return nil
}
