package e2e

import (
	"fmt"
	"net/http"
	"strconv"
	"testing"

	"github.com/pkg/errors"

	"github.com/tenon-dev/tenon/internal/controller"
	"github.com/tenon-dev/tenon/internal/controller/function"
	"github.com/tenon-dev/tenon/internal/core/shard"
	"github.com/tenon-dev/tenon/internal/runtime/replica"
)

// A replicaEngine is one of several engines on a cluster. Its own cluster holds
// its requests and its interceptor.
type replicaEngine struct {
	*cluster
	health string
}

func (c *cluster) newReplica(t *testing.T) *replicaEngine {
	t.Helper()
	health, err := freeAddress()
	must(t, err)
	r := &replicaEngine{cluster: connect(c.config), health: health}
	r.engineConfig = c.engineConfig
	c.mu.Lock()
	defer c.mu.Unlock()
	c.replicas = append(c.replicas, r.cluster)
	return r
}

// run starts the replica, which leads its shard once it has the Lease.
func (r *replicaEngine) run(t *testing.T, share shard.Share) *replicaEngine {
	t.Helper()
	must(t, r.runEngine(controller.Options{
		Logger: engineLog(), HealthAddress: r.health,
		LeaderElection: true, LeaderElectionNamespace: function.DefaultNamespace, Replica: replica.Options{Share: share},
	}))
	t.Cleanup(r.stopEngine)
	return r
}

func (r *replicaEngine) probe(t *testing.T) error {
	t.Helper()
	req, err := http.NewRequestWithContext(t.Context(), http.MethodGet, "http://"+r.health+"/readyz", nil)
	must(t, err)
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return err
	}
	must(t, resp.Body.Close())
	if resp.StatusCode != http.StatusOK {
		return errors.New(resp.Status)
	}
	return nil
}

// work is record without the Leases.
func (r *replicaEngine) work() func() []request {
	all := r.record()
	return func() (out []request) {
		for _, req := range all() {
			if req.Resource != "leases" {
				out = append(out, req)
			}
		}
		return out
	}
}

// inShard returns a fixture like f, in a new namespace that the shard serves.
func (f *fixture) inShard(share shard.Share) *fixture {
	f.t.Helper()
	other := *f
	for {
		other.ns = fmt.Sprintf("%s-%d", f.ns, fixtures.Add(1))
		if bucket, _ := strconv.Atoi(shard.For(other.ns)); bucket%share.Count == share.Index {
			other.put(`{apiVersion: v1, kind: Namespace, metadata: {name: NS}}`)
			return &other
		}
	}
}

func inBucketOf(namespace string) check {
	return field("metadata.labels[tenon.dev/bucket]", shard.For(namespace))
}
