// Package takeover lets the engine start where Crossplane ran: it keeps the two
// from running at once, and removes the webhooks that Crossplane left behind.
package takeover

import (
	"context"
	"time"

	"github.com/go-logr/logr"
	"github.com/pkg/errors"
	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	coordination "k8s.io/client-go/kubernetes/typed/coordination/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
)

// recheckDelay is how soon a failed read of the lease is retried.
const recheckDelay = 2 * time.Second

// A Guard keeps the engine from running beside Crossplane.
type Guard struct {
	cfg *rest.Config
	log logr.Logger
	// namespace is where Crossplane's lease counts, or empty for all.
	namespace string
	// forbidden is set when the engine may not list leases.
	forbidden bool
}

// Namespaces say where the two engines have their leases.
type Namespaces struct {
	// Crossplane, if set, is the only namespace in which Crossplane's lease counts, once
	// Tenon has been the leader. Without it, anyone who may write a Lease in any
	// namespace can stop Tenon.
	Crossplane string
	Tenon      string
}

// NewGuard fails while Crossplane holds its leader lease. It writes nothing.
func NewGuard(ctx context.Context, cfg *rest.Config, in Namespaces, log logr.Logger) (*Guard, error) {
	g := &Guard{cfg: cfg, log: log, namespace: in.Crossplane}
	// The first start looks everywhere, in case Crossplane is not where it is said to be.
	first := metav1.NamespaceAll
	if in.Crossplane != "" {
		if own, _, err := listLeases(ctx, cfg, in.Tenon, TenonLease); err == nil && len(own) > 0 {
			first = in.Crossplane
		}
	}
	leader, err := findLeader(ctx, cfg, first, CrossplaneLease)
	switch {
	case apierrors.IsForbidden(err):
		log.Info("Cannot tell whether Crossplane is running; "+
			"make sure that it is not, or allow list and watch on leases in all namespaces", "error", err.Error())
		g.forbidden = true
	case err != nil:
		return nil, errors.Wrap(err, "cannot tell whether Crossplane is running")
	case leader != nil:
		return nil, errRunning(leader)
	}
	return g, nil
}

func errRunning(leader *Leader) error {
	return errors.Errorf("a cluster runs one engine, and Crossplane is running: %s. "+
		"Stop it, as with `kubectl -n %s scale deployment crossplane --replicas=0`, "+
		"and start Tenon again once the Lease is released or has expired", leader, leader.Namespace)
}

// NeedLeaderElection is false, so that a standby replica stops too.
func (*Guard) NeedLeaderElection() bool { return false }

// Start returns an error as soon as Crossplane takes its lease, and nil when
// ctx ends.
func (g *Guard) Start(ctx context.Context) error {
	if g.forbidden {
		return nil
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	changed, err := g.watch(ctx)
	if err != nil {
		return err
	}
	var retry <-chan time.Time
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-changed:
		case <-retry:
		}
		leader, err := findLeader(ctx, g.cfg, g.namespace, CrossplaneLease)
		if leader != nil {
			return errRunning(leader)
		}
		if err != nil && ctx.Err() == nil {
			g.log.Info("Cannot tell whether Crossplane is running; will retry", "error", err.Error())
			retry = time.After(recheckDelay)
		}
	}
}

// watch signals whenever Crossplane's lease appears or changes.
func (g *Guard) watch(ctx context.Context) (<-chan struct{}, error) {
	client, err := coordination.NewForConfig(g.cfg)
	if err != nil {
		return nil, errors.Wrap(err, "cannot create a client for leases")
	}
	changed := make(chan struct{}, 1)
	signal := func(any) {
		select {
		case changed <- struct{}{}:
		default:
		}
	}
	_, informer := cache.NewInformerWithOptions(cache.InformerOptions{
		ListerWatcher: cache.NewListWatchFromClient(client.RESTClient(), "leases", g.namespace, byName(CrossplaneLease)),
		ObjectType:    &coordinationv1.Lease{},
		Handler:       cache.ResourceEventHandlerFuncs{AddFunc: signal, UpdateFunc: func(_, obj any) { signal(obj) }},
	})
	go informer.RunWithContext(logr.NewContext(ctx, g.log))
	return changed, nil
}
