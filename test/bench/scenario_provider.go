package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/test/bench/workload"
	"github.com/tenon-dev/tenon/test/rig"
)

const (
	// churnRounds is how often the provider updates each resource.
	churnRounds = 10

	// reactionLimit ends the wait for an engine that shows nothing of one resource's progress.
	reactionLimit = 3 * time.Second
)

// A provider writes the status of a workload's Parts.
type provider struct {
	*cluster
	workload      workload.Workload
	claims, parts schema.GroupVersionResource
	// names are in the order of the Composition's resources.
	names []string
}

func (t *trial) newProvider(ctx context.Context, w workload.Workload) (*provider, error) {
	p := &provider{cluster: t.cluster, workload: w}
	var err error
	if p.claims, err = t.define(ctx, w); err != nil {
		return nil, err
	}
	p.parts, err = t.served(ctx, p.claims.GroupVersion().WithKind(workload.PartKind))
	return p, err
}

// compose creates claims, waits until they have n Parts in all, and learns the Parts' names.
func (p *provider) compose(ctx context.Context, claims []string, n int) error {
	if err := p.create(ctx, p.claims, p.workload, claims); err != nil {
		return err
	}
	if err := p.awaitCount(ctx, p.parts, n); err != nil {
		return err
	}
	list, err := p.clients[0].Resource(p.parts).List(ctx, metav1.ListOptions{})
	if err != nil {
		return err
	}
	slices.SortFunc(list.Items, func(a, b unstructured.Unstructured) int {
		return cmp.Compare(object.Int(a.Object, "spec", "index"), object.Int(b.Object, "spec", "index"))
	})
	for _, part := range list.Items {
		p.names = append(p.names, part.GetName())
	}
	return nil
}

func (p *provider) report(ctx context.Context, names []string, status document) error {
	return share(ctx, connections, names, func(ctx context.Context, connection int, name string) error {
		return patch(ctx, p.clients[connection].Resource(p.parts), name, document{"status": status}, "status")
	})
}

// readyStatus returns the status of a finished object, with the given conditions before Ready.
func readyStatus(conditions ...any) document {
	return document{"tier": workload.Tier, "conditions": append(conditions, holds("Ready", "Available"))}
}

func holds(conditionType, reason string) document {
	now := time.Now().UTC().Format(time.RFC3339)
	return document{"type": conditionType, "status": "True", "reason": reason, "lastTransitionTime": now}
}

// readyInTurn lets the claim show each resource's progress before the next, so
// that the engine cannot save work by merging them.
func (p *provider) readyInTurn(ctx context.Context, claim string) error {
	version := func(ctx context.Context) (string, error) {
		o, err := p.clients[0].Resource(p.claims).Namespace(workload.Namespace).Get(ctx, claim, metav1.GetOptions{})
		if err != nil {
			return "", err
		}
		return o.GetResourceVersion(), nil
	}
	for _, name := range p.names {
		before, err := version(ctx)
		if err != nil {
			return err
		}
		if err := p.report(ctx, []string{name}, readyStatus()); err != nil {
			return err
		}
		// The caller's context keeps the limit from cutting off a request, which
		// would then be counted here but not by the server.
		if err := wait.PollUntilContextTimeout(ctx, rig.PollInterval, reactionLimit, false,
			func(context.Context) (bool, error) {
				now, err := version(ctx)
				return now != before, err
			}); err != nil && !wait.Interrupted(err) {
			return err
		}
	}
	return p.awaitAll(ctx, p.claims, "to be done", workload.Done)
}

// measureParts readies a large composite's resources one at a time.
func measureParts(ctx context.Context, t *trial) error {
	p, err := t.newProvider(ctx, workload.Provided("parts", t.parts))
	if err != nil {
		return err
	}
	c, err := t.costOf(ctx, fmt.Sprintf("%d resources, ready in turn", t.parts), func() error {
		if err := p.compose(ctx, []string{"large"}, t.parts); err != nil {
			return err
		}
		return p.readyInTurn(ctx, "large")
	})
	if err != nil {
		return err
	}
	// Each is created, and the last one's desired state changes once.
	if err := rig.Await(ctx, "the last resource to get the first one's tier", func(ctx context.Context) (bool, error) {
		last, err := t.clients[0].Resource(p.parts).Get(ctx, p.names[t.parts-1], metav1.GetOptions{})
		return err == nil && object.String(last.Object, "spec", "tier") == workload.Tier, err
	}); err != nil {
		return err
	}
	applies := c.requests.sum(call.isWrite, func(c call) bool { return c.resource == p.parts.Resource })
	t.record(reapplies, t.parts, applies-float64(t.parts+1))
	t.record(partsWrites, t.parts, c.requests.sum(call.isWrite))
	return nil
}

// measureChurn updates a field that no Composition reads, and then one that is
// read: an engine that was not listening would have made no writes either.
func measureChurn(ctx context.Context, t *trial) error {
	p, err := t.newProvider(ctx, workload.Provided("churn", workload.Resources))
	if err != nil {
		return err
	}
	if err := p.compose(ctx, names("stack", t.sample), t.sample*workload.Resources); err != nil {
		return err
	}
	if err := p.report(ctx, p.names, readyStatus()); err != nil {
		return err
	}
	if err := t.awaitAll(ctx, p.claims, "to be done", workload.Done); err != nil {
		return err
	}

	updates := churnRounds * len(p.names)
	c, err := t.costOf(ctx, fmt.Sprintf("%d status updates", updates), func() error {
		for round := range churnRounds {
			status := readyStatus()
			status["atProvider"] = document{"polls": round}
			if err := p.report(ctx, p.names, status); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	if err := p.report(ctx, p.names, document{"tier": "changed"}); err != nil {
		return err
	}
	if err := t.awaitAll(ctx, p.claims, "to show the changed tier", func(claim *unstructured.Unstructured) bool {
		return object.String(claim.Object, "status", "tier") == "changed"
	}); err != nil {
		return err
	}
	t.record(churnWrites, updates, c.requests.sum(call.isWrite))
	t.recordUsage(c.after, churnCPU, updates, c.cpuSeconds()/float64(updates))
	return nil
}
