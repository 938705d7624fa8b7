package main

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/pkg/errors"
	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/dynamic/dynamicinformer"
	"k8s.io/client-go/tools/cache"

	"github.com/tenon-dev/tenon/test/bench/workload"
	"github.com/tenon-dev/tenon/test/rig"
)

// A load makes claims of one workload.
type load struct {
	claims schema.GroupVersionResource
	// run makes claims with the given names, and returns once all are done.
	run func(ctx context.Context, names []string) error
	// remove clears the way for the next run in a cluster that stays.
	remove func(ctx context.Context) error
}

// ownLoad is the load on which the trial's engine is compared with others.
func (t *trial) ownLoad(ctx context.Context) (*load, error) {
	if t.engine.isFloor() {
		return t.floorLoad(ctx)
	}
	return t.claimLoad(ctx, t.engine.workload)
}

// claimLoad defines a workload. Its claims are created from every connection,
// and a watch, which lasts as long as ctx, tells when each is done.
func (t *trial) claimLoad(ctx context.Context, w workload.Workload) (*load, error) {
	claims, err := t.define(ctx, w)
	if err != nil {
		return nil, err
	}
	done, err := t.watchDone(ctx, claims, w)
	if err != nil {
		return nil, err
	}
	return &load{
		claims: claims,
		run: func(ctx context.Context, names []string) error {
			if err := t.create(ctx, claims, w, names); err != nil {
				return err
			}
			return awaitNames(ctx, done, sets.New(names...), t.timeout)
		},
		remove: func(ctx context.Context) error {
			client := t.clients[0].Resource(claims).Namespace(w.Template.GetNamespace())
			if err := client.DeleteCollection(ctx, metav1.DeleteOptions{}, metav1.ListOptions{}); err != nil {
				return errors.Wrap(err, "cannot delete the claims")
			}
			if claims == workload.Claims && t.engine.Workload == "" {
				return t.awaitCount(ctx, workload.Composites, 0)
			}
			return t.awaitCount(ctx, claims, 0)
		},
	}, nil
}

// warmLoad is claimLoad after a first claim, which pays for the engine's watches.
func (t *trial) warmLoad(ctx context.Context, w workload.Workload) (*load, error) {
	l, err := t.claimLoad(ctx, w)
	if err != nil {
		return nil, err
	}
	return l, l.run(ctx, []string{"warm-up"})
}

// create makes a copy of a workload's template for each name.
func (c *cluster) create(ctx context.Context, r schema.GroupVersionResource, w workload.Workload, all []string) error {
	return share(ctx, connections, all, func(ctx context.Context, connection int, name string) error {
		claim := w.Claim(name)
		_, err := c.clients[connection].Resource(r).Namespace(claim.GetNamespace()).Create(ctx, claim, metav1.CreateOptions{})
		return errors.Wrapf(err, "cannot create claim %s", name)
	})
}

func (c *cluster) watchDone(
	ctx context.Context, claims schema.GroupVersionResource, w workload.Workload,
) (<-chan string, error) {
	done := make(chan string)
	return done, c.watchAll(ctx, claims, func(claim *unstructured.Unstructured) {
		if w.Done(claim) {
			select {
			case done <- claim.GetName():
			case <-ctx.Done():
			}
		}
	})
}

// watchAll has each version of each object of a resource observed, until ctx ends.
func (c *cluster) watchAll(
	ctx context.Context, r schema.GroupVersionResource, observe func(*unstructured.Unstructured),
) error {
	informer := dynamicinformer.NewFilteredDynamicInformer(c.clients[0], r, metav1.NamespaceAll, 0, nil, nil).Informer()
	added := func(obj any) {
		if u, ok := obj.(*unstructured.Unstructured); ok {
			observe(u)
		}
	}
	handler := cache.ResourceEventHandlerFuncs{AddFunc: added, UpdateFunc: func(_, obj any) { added(obj) }}
	if _, err := informer.AddEventHandler(handler); err != nil {
		return err
	}
	go informer.RunWithContext(ctx)
	return rig.Await(ctx, "the watch", func(context.Context) (bool, error) { return informer.HasSynced(), nil })
}

func awaitNames(ctx context.Context, done <-chan string, pending sets.Set[string], timeout time.Duration) error {
	expired := time.After(timeout)
	for pending.Len() > 0 {
		select {
		case name := <-done:
			pending.Delete(name)
		case <-expired:
			return errors.Errorf("%d claims are not done after %s, among them %s", pending.Len(), timeout, sets.List(pending)[0])
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
	return nil
}

// awaitAll polls until every object of a resource passes a test.
func (c *cluster) awaitAll(
	ctx context.Context, r schema.GroupVersionResource, what string, passes func(*unstructured.Unstructured) bool,
) error {
	return rig.Await(ctx, r.GroupResource().String()+" "+what, func(ctx context.Context) (bool, error) {
		list, err := c.clients[0].Resource(r).List(ctx, metav1.ListOptions{})
		if err != nil {
			return false, err
		}
		fails := func(o unstructured.Unstructured) bool { return !passes(&o) }
		return len(list.Items) > 0 && !slices.ContainsFunc(list.Items, fails), nil
	})
}

// batch makes n more claims, and returns what they cost.
func (t *trial) batch(ctx context.Context, l *load, prefix string, n int) (cost, error) {
	return t.costOf(ctx, fmt.Sprintf("%d claims of %s", n, l.claims.Group),
		func() error { return l.run(ctx, names(prefix, n)) })
}

// tidy removes a load from a cluster that stays.
func (t *trial) tidy(ctx context.Context, l *load) error {
	if t.plane != nil {
		return nil
	}
	if err := l.remove(ctx); err != nil {
		return err
	}
	_, err := t.settle(ctx)
	return err
}

func names(prefix string, n int) []string {
	all := make([]string, n)
	for i := range all {
		all[i] = fmt.Sprintf("%s-%d", prefix, i)
	}
	return all
}

// share divides names among workers. Each calls do with its own number, and one name at a time.
func share(ctx context.Context, workers int, names []string, do func(context.Context, int, string) error) error {
	queue := make(chan string, len(names))
	for _, name := range names {
		queue <- name
	}
	close(queue)
	group, ctx := errgroup.WithContext(ctx)
	for worker := range workers {
		group.Go(func() error {
			for name := range queue {
				if err := do(ctx, worker, name); err != nil {
					return err
				}
			}
			return nil
		})
	}
	return group.Wait()
}
