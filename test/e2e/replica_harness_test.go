package e2e

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"strconv"
	"sync"
	"testing"

	"github.com/go-logr/logr"
	"github.com/pkg/errors"
	"k8s.io/client-go/rest"

	"github.com/tenon-dev/tenon/internal/controller"
	"github.com/tenon-dev/tenon/internal/controller/function"
	"github.com/tenon-dev/tenon/internal/controller/replica"
	"github.com/tenon-dev/tenon/internal/shard"
)

// A replicaEngine is one of several engines on a cluster. Its own cluster holds
// its requests and its interceptor.
type replicaEngine struct {
	*cluster
	health string
}

func (c *cluster) newReplica(t *testing.T) *replicaEngine {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	must(t, listener.Close())
	r := &replicaEngine{cluster: connect(c.config), health: listener.Addr().String()}
	r.engineConfig = c.engineConfig
	return r
}

// run starts the replica, which leads its shard once it has the Lease.
func (r *replicaEngine) run(t *testing.T, share shard.Share) *replicaEngine {
	t.Helper()
	cfg := rest.CopyConfig(r.engineConfig)
	cfg.Wrap(func(next http.RoundTripper) http.RoundTripper { return recorder{r.cluster, next} })
	ctx, cancel := context.WithCancel(context.Background())
	started, done := make(chan struct{}), make(chan error, 1)
	r.stopEngine = sync.OnceFunc(func() { cancel(); <-done })
	t.Cleanup(r.stopEngine)
	go func() {
		defer close(done)
		done <- controller.Run(ctx, cfg, controller.Options{
			Logger: logr.Discard(), Started: func() { close(started) }, HealthAddress: r.health,
			LeaderElection: true, LeaderElectionNamespace: function.DefaultNamespace, Replica: replica.Options{Share: share},
		})
	}()
	select {
	case <-started:
	case err := <-done:
		t.Fatal(err)
	}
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
