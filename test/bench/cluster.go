package main

import (
	"context"
	"net"
	"os"
	"time"

	"github.com/pkg/errors"
	kerrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/tenon-dev/tenon/internal/apply"
	"github.com/tenon-dev/tenon/internal/controlplane"
	"github.com/tenon-dev/tenon/internal/manifest"
	"github.com/tenon-dev/tenon/test/bench/workload"
)

const (
	connections = 4
	patience    = 2 * time.Minute

	// creationHold outlasts the 2 s for which the server holds creates of a new kind.
	creationHold = 3 * time.Second
)

// A cluster is the API server of one measurement.
type cluster struct {
	// plane is nil for a cluster that was already running.
	plane  *controlplane.ControlPlane
	config *rest.Config

	// others counts the requests that are not the engine's: those of the
	// built-in controllers, and those made through clients.
	others    counter
	clients   []*dynamic.DynamicClient
	discovery *discovery.DiscoveryClient
}

// openCluster starts a fresh control plane, unless it is given a kubeconfig.
func openCluster(ctx context.Context, kubeconfig string) (*cluster, error) {
	c := &cluster{}
	var err error
	if kubeconfig != "" {
		c.config, err = clientcmd.BuildConfigFromFlags("", kubeconfig)
	} else {
		err = c.startPlane(ctx)
	}
	if err != nil {
		return nil, err
	}
	c.config.QPS = -1
	c.config.WarningHandler = rest.NoWarnings{}
	if c.discovery, err = discovery.NewDiscoveryClientForConfig(c.config); err == nil {
		counted := rest.CopyConfig(c.config)
		counted.Wrap(c.others.wrap)
		c.clients, err = connect(counted)
	}
	if err != nil {
		c.close()
		return nil, err
	}
	return c, nil
}

func (c *cluster) startPlane(ctx context.Context) error {
	dir, err := os.MkdirTemp("", "tenon-bench-")
	if err != nil {
		return err
	}
	if c.plane, err = controlplane.Start(ctx, controlplane.Options{Dir: dir, WrapControllers: c.others.wrap}); err != nil {
		return err
	}
	c.config = c.plane.Config()
	return nil
}

func (c *cluster) close() {
	if c.plane != nil {
		c.plane.Stop()
		_ = os.RemoveAll(c.plane.Dir())
	}
}

func connect(cfg *rest.Config) ([]*dynamic.DynamicClient, error) {
	clients := make([]*dynamic.DynamicClient, connections)
	for i := range clients {
		own := rest.CopyConfig(cfg)
		// Clients share one connection unless each has a dialer of its own.
		own.Dial = (&net.Dialer{}).DialContext
		var err error
		if clients[i], err = dynamic.NewForConfig(own); err != nil {
			return nil, err
		}
	}
	return clients, nil
}

// define applies objects, and returns once claims can be created without delay.
func (c *cluster) define(ctx context.Context, claims schema.GroupVersionResource, objects ...*unstructured.Unstructured) error {
	client, err := apply.NewClient(c.config, apply.Options{KindTimeout: patience})
	if err != nil {
		return err
	}
	docs := make([]manifest.Document, len(objects))
	for i, object := range objects {
		docs[i].Object = object
	}
	if _, err := client.Apply(ctx, docs); err != nil {
		return err
	}
	if err := c.awaitNone(ctx, claims); err != nil {
		return err
	}
	return sleep(ctx, creationHold)
}

// awaitNone waits until a resource is served and has no objects.
func (c *cluster) awaitNone(ctx context.Context, r schema.GroupVersionResource) error {
	return await(ctx, r.GroupResource().String()+" to be served and empty", func(ctx context.Context) (bool, error) {
		list, err := c.clients[0].Resource(r).List(ctx, metav1.ListOptions{Limit: 1})
		if kerrors.IsNotFound(err) {
			return false, nil
		}
		return err == nil && len(list.Items) == 0, err
	})
}

// removeClaims clears the way for the next run in a cluster that stays.
func (c *cluster) removeClaims(ctx context.Context) error {
	claims := c.clients[0].Resource(workload.Claims).Namespace(workload.Namespace)
	if err := claims.DeleteCollection(ctx, metav1.DeleteOptions{}, metav1.ListOptions{}); err != nil {
		return errors.Wrap(err, "cannot delete the claims")
	}
	if err := c.awaitNone(ctx, workload.Composites); err != nil {
		return err
	}
	_, err := c.settle(ctx)
	return err
}

func await(ctx context.Context, what string, done wait.ConditionWithContextFunc) error {
	return errors.Wrapf(wait.PollUntilContextTimeout(ctx, 250*time.Millisecond, patience, true, done), "waiting for %s", what)
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
