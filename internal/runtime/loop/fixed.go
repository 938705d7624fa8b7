package loop

import (
	"context"

	"github.com/go-logr/logr"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/tenon-dev/tenon/internal/core/cluster"
	"github.com/tenon-dev/tenon/internal/runtime/cache"
)

// Add has the manager's leader run the controller of a kind that no XRD defines. The
// loop has no Definition.
func Add(mgr manager.Manager, watches *cache.Manager, q cluster.Query, log logr.Logger, build Builder) error {
	return mgr.Add(fixedLoop{watches: watches, query: q, log: log, build: build})
}

// AddWithStandby is Add for a Reconciler that must see what happens before its replica is
// elected, as an OrphanCleaner must. On a standby, the loop runs no pass.
func AddWithStandby(
	mgr manager.Manager, watches *cache.Manager, q cluster.Query, log logr.Logger, build Builder,
) error {
	return mgr.Add(fixedLoop{watches: watches, query: q, log: log, build: build, elected: mgr.Elected()})
}

type fixedLoop struct {
	watches *cache.Manager
	query   cluster.Query
	log     logr.Logger
	build   Builder
	// elected is nil for a loop that starts only on the leader.
	elected <-chan struct{}
}

func (f fixedLoop) NeedLeaderElection() bool { return f.elected == nil }

func (f fixedLoop) Start(ctx context.Context) error {
	l := newFixedLoop(f.watches, f.query, f.log)
	l.elected = f.elected
	l.start(f.build(l), func() {})
	<-ctx.Done()
	l.stop()
	return nil
}

func newFixedLoop(manager *cache.Manager, q cluster.Query, log logr.Logger) *Loop {
	l := newLoop(manager, q, nil, log)
	l.Objects = l.Watch(q, l.objectChanged)
	l.objects.Store(l.Objects)
	return l
}
