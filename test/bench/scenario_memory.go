package main

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/pkg/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/tenon-dev/tenon/test/bench/workload"
)

const (
	// newXRDs is how many more XRDs are timed in the full cluster.
	newXRDs = 3

	// unrelatedBytes is the size of each unrelated object's data.
	unrelatedBytes = 1024
)

var secrets = schema.GroupVersionResource{Version: "v1", Resource: "secrets"}

// measureXRDs gives each XRD a Composition and a ready claim, since an engine
// may hold less for one that is not in use.
func measureXRDs(ctx context.Context, t *trial) error {
	if _, err := t.warmLoad(ctx, workload.Reference()); err != nil {
		return err
	}
	c, err := t.costOf(ctx, fmt.Sprintf("%d XRDs", t.xrds), func() error { return t.serveXRDs(ctx, names("xrd", t.xrds)) })
	if err != nil {
		return err
	}
	t.recordUsage(c.after, xrdMemory, t.xrds, c.after.addedTo(c.before)/float64(t.xrds))

	for _, name := range names("new", newXRDs) {
		start := time.Now()
		if err := t.serveXRDs(ctx, []string{name}); err != nil {
			return err
		}
		t.record(xrdFirstClaim, t.xrds, time.Since(start).Seconds())
		if _, err := t.settle(ctx); err != nil {
			return err
		}
	}
	return nil
}

// serveXRDs defines a workload for each name, and returns once a claim of each is done.
func (t *trial) serveXRDs(ctx context.Context, names []string) error {
	var definitions []*unstructured.Unstructured
	for _, name := range names {
		definitions = append(definitions, workload.Patched(name, workload.Resources).Definitions...)
	}
	if err := t.apply(ctx, definitions...); err != nil {
		return err
	}
	return share(ctx, connections, names, func(ctx context.Context, _ int, name string) error {
		w := workload.Patched(name, workload.Resources)
		claims, err := t.served(ctx, w.Template.GroupVersionKind())
		if err != nil {
			return err
		}
		if err := t.create(ctx, claims, w, []string{name}); err != nil {
			return err
		}
		return t.awaitAll(ctx, claims, "to be done", w.Done)
	})
}

// measureUnrelated compares an engine that composes ConfigMaps, and writes and looks up
// Secrets, with itself in a cluster full of other people's. It reports the worse
// of two: seeing them arrive, and starting among them.
func measureUnrelated(ctx context.Context, t *trial) error {
	l, err := t.warmLoad(ctx, workload.WithSecret("unrelated", workload.Resources))
	if err != nil {
		return err
	}
	if _, err := t.lookUp(ctx, t.sample); err != nil {
		return err
	}
	// A first start installs more than a later one, so both sides are later ones.
	if _, err := t.restartAndServe(ctx, l, "without"); err != nil {
		return err
	}
	c, err := t.costOf(ctx, fmt.Sprintf("%d unrelated objects", t.unrelated),
		func() error { return t.createUnrelated(ctx) })
	if err != nil {
		return err
	}
	if _, err := t.restartAndServe(ctx, l, "among"); err != nil {
		return err
	}
	if _, err := t.settle(ctx); err != nil {
		return err
	}
	t.recordUsage(c.after, unrelatedMemory, t.unrelated, max(c.after.addedTo(c.before), t.usage().addedTo(c.before)))
	return nil
}

func (t *trial) createUnrelated(ctx context.Context) error {
	// The text is valid base64, so it suits both kinds.
	data := document{"value": strings.Repeat("a", unrelatedBytes)}
	create := func(kind string, r schema.GroupVersionResource, n int) error {
		return share(ctx, floorWorkers, names("unrelated", n), func(ctx context.Context, worker int, name string) error {
			fields := document{"apiVersion": "v1", "kind": kind, "metadata": document{"name": name}, "data": data}
			client := t.clients[worker%connections].Resource(r).Namespace(workload.Namespace)
			_, err := client.Create(ctx, &unstructured.Unstructured{Object: fields}, metav1.CreateOptions{})
			return errors.Wrapf(err, "cannot create %s %s", kind, name)
		})
	}
	if err := create("ConfigMap", configMaps, t.unrelated/2); err != nil {
		return err
	}
	return create("Secret", secrets, t.unrelated-t.unrelated/2)
}
