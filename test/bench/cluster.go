package main

import (
	"context"
	"encoding/json"
	"fmt"
	"net"
	"os"
	"time"

	"github.com/pkg/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenon-dev/tenon/internal/controlplane"
	"github.com/tenon-dev/tenon/internal/kube"
	"github.com/tenon-dev/tenon/internal/kube/apply"
	"github.com/tenon-dev/tenon/internal/kube/manifest"
	"github.com/tenon-dev/tenon/test/bench/workload"
	"github.com/tenon-dev/tenon/test/rig"
)

const (
	connections = 4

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
	others  counter
	clients []*dynamic.DynamicClient
	// kube is for discovery and metrics, which nobody counts.
	kube *kube.Client
}

// openCluster starts a fresh control plane, unless it is given a kubeconfig.
func openCluster(ctx context.Context, kubeconfig string) (*cluster, error) {
	c := &cluster{others: counter{total: requests{}}}
	var err error
	if c.config, err = c.start(ctx, kubeconfig); err != nil {
		return nil, err
	}
	c.config.QPS, c.config.WarningHandler = -1, rest.NoWarnings{}
	if c.kube, err = kube.New(c.config); err == nil {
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

func (c *cluster) start(ctx context.Context, kubeconfig string) (*rest.Config, error) {
	if kubeconfig != "" {
		return clientcmd.BuildConfigFromFlags("", kubeconfig)
	}
	dir, err := os.MkdirTemp("", "tenon-bench-")
	if err != nil {
		return nil, err
	}
	if c.plane, err = controlplane.Start(ctx, controlplane.Options{Dir: dir, WrapControllers: c.others.wrap}); err != nil {
		return nil, err
	}
	return c.plane.Config(), nil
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

func (c *cluster) apply(ctx context.Context, objects ...*unstructured.Unstructured) error {
	applier, err := apply.NewClient(c.config, apply.Options{KindTimeout: rig.Patience})
	if err != nil {
		return err
	}
	docs := make([]manifest.Document, len(objects))
	for i, object := range objects {
		docs[i].Object = object
	}
	_, err = applier.Apply(ctx, docs)
	return err
}

// served waits until the server knows a kind, and returns its resource.
func (c *cluster) served(ctx context.Context, kind schema.GroupVersionKind) (schema.GroupVersionResource, error) {
	var served kube.Kind
	what := fmt.Sprintf("kind %s of %s to be served", kind.Kind, kind.GroupVersion())
	err := rig.Await(ctx, what, func(ctx context.Context) (_ bool, err error) {
		if served, err = c.kube.ServedKind(ctx, kind); errors.As(err, new(*kube.NotServedError)) {
			return false, nil
		}
		return true, err
	})
	return served.Resource, err
}

// define applies a workload's definitions, and returns the resource of its
// claims once they can be created without delay.
func (c *cluster) define(ctx context.Context, w workload.Workload) (schema.GroupVersionResource, error) {
	if err := c.apply(ctx, w.Definitions...); err != nil {
		return schema.GroupVersionResource{}, err
	}
	claims, err := c.served(ctx, w.Template.GroupVersionKind())
	if err == nil {
		err = c.awaitCount(ctx, claims, 0)
	}
	if err != nil {
		return claims, err
	}
	return claims, rig.Sleep(ctx, creationHold)
}

// awaitCount waits until a resource has exactly n objects.
func (c *cluster) awaitCount(ctx context.Context, r schema.GroupVersionResource, n int) error {
	return rig.Await(ctx, fmt.Sprintf("%s to number %d", r.GroupResource(), n), func(ctx context.Context) (bool, error) {
		list, err := c.clients[0].Resource(r).List(ctx, metav1.ListOptions{Limit: int64(n) + 1})
		return err == nil && len(list.Items) == n, client.IgnoreNotFound(err)
	})
}

func patch(ctx context.Context, r dynamic.ResourceInterface, name string, fields document, sub ...string) error {
	body, err := json.Marshal(fields)
	if err != nil {
		return err
	}
	_, err = r.Patch(ctx, name, types.MergePatchType, body, metav1.PatchOptions{}, sub...)
	return err
}
