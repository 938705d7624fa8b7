package main

import (
	"context"
	"time"

	"github.com/pkg/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/dynamic/dynamicinformer"
	"k8s.io/client-go/tools/cache"

	"github.com/tenon-dev/tenon/test/bench/workload"
)

func measureEngine(ctx context.Context, c *cluster, o options) (result, error) {
	r := result{}
	if c.plane == nil {
		if err := driveEngine(ctx, c, o, nil, r); err != nil {
			return nil, err
		}
		return r, c.removeClaims(ctx)
	}

	engine, err := startProcess(ctx, o.controller, c.plane)
	if err != nil {
		return nil, err
	}
	if err := engine.stop(driveEngine(engine.ctx, c, o, engine, r)); err != nil {
		return nil, err
	}
	return r, measureRestart(ctx, c, o, r)
}

// driveEngine measures CPU and memory too if it is given the engine's process.
func driveEngine(ctx context.Context, c *cluster, o options, engine *process, r result) error {
	if err := c.define(ctx, workload.Claims, workload.XRD(), workload.Composition()); err != nil {
		return err
	}
	watchCtx, stopWatching := context.WithCancel(ctx)
	defer stopWatching()
	run, err := c.claimLoad(watchCtx, o.timeout)
	if err != nil {
		return err
	}
	if err := measureSingles(ctx, run, r); err != nil {
		return err
	}

	before, _, _ := engine.usage()
	if err := measureBatch(ctx, c, run, o.claims, r); err != nil {
		return err
	}
	if cpuSeconds, peakBytes, ok := engine.usage(); ok {
		r[cpu], r[memory] = (cpuSeconds-before)/float64(o.claims), peakBytes
	}
	return measureIdle(ctx, c, o, r)
}

// claimLoad creates claims from every connection, and learns from a watch when
// each is done.
func (c *cluster) claimLoad(watchCtx context.Context, timeout time.Duration) (load, error) {
	done := make(chan string)
	observe := func(obj any) {
		if claim, ok := obj.(*unstructured.Unstructured); ok && workload.Done(claim) {
			select {
			case done <- claim.GetName():
			case <-watchCtx.Done():
			}
		}
	}
	informer := dynamicinformer.NewFilteredDynamicInformer(c.clients[0], workload.Claims, workload.Namespace, 0, nil, nil).Informer()
	if _, err := informer.AddEventHandler(cache.ResourceEventHandlerFuncs{AddFunc: observe, UpdateFunc: func(_, obj any) { observe(obj) }}); err != nil {
		return nil, err
	}
	go informer.RunWithContext(watchCtx)

	run := func(ctx context.Context, names []string) error {
		if err := share(ctx, connections, names, c.createClaim); err != nil {
			return err
		}
		return awaitNames(ctx, done, sets.New(names...), timeout)
	}
	return run, await(watchCtx, "the watch on claims", func(context.Context) (bool, error) { return informer.HasSynced(), nil })
}

func (c *cluster) createClaim(ctx context.Context, connection int, name string) error {
	_, err := c.clients[connection].Resource(workload.Claims).Namespace(workload.Namespace).Create(ctx, workload.Claim(name), metav1.CreateOptions{})
	return errors.Wrapf(err, "cannot create claim %s", name)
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

func measureIdle(ctx context.Context, c *cluster, o options, r result) error {
	if o.idle == 0 {
		return nil
	}
	progress("  leaving it idle for %s", o.idle)
	before, err := c.requests(ctx)
	if err != nil {
		return err
	}
	if err := sleep(ctx, o.idle); err != nil {
		return err
	}
	after, err := c.requests(ctx)
	r[idleWrites] = after.minus(before).writes / float64(o.claims)
	return err
}

// measureRestart starts the stopped engine again. With its health port off, its
// watch on claims is the sign that it is at work.
func measureRestart(ctx context.Context, c *cluster, o options, r result) error {
	before, err := c.settle(ctx)
	if err != nil {
		return err
	}
	without, err := c.watches(ctx, workload.Claims.Resource)
	if err != nil {
		return err
	}
	engine, err := startProcess(ctx, o.controller, c.plane)
	if err != nil {
		return err
	}
	if err := await(engine.ctx, "the restarted engine to watch claims", func(ctx context.Context) (bool, error) {
		n, err := c.watches(ctx, workload.Claims.Resource)
		return n > without, err
	}); err != nil {
		return engine.stop(err)
	}
	after, err := c.settle(engine.ctx)
	r[restartWrites] = after.minus(before).writes / float64(o.claims)
	return engine.stop(err)
}
