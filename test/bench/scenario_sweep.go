package main

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/test/bench/workload"
	"github.com/tenon-dev/tenon/test/rig"
)

const (
	idleEdit       figure = "sweep.secondsOfIdleEdit"
	sweepEdit      figure = "sweep.secondsOfEdit"
	sweepSlowest   figure = "sweep.secondsOfSlowestEdit"
	sweepTime      figure = "sweep.seconds"
	rolloutEdit    figure = "sweep.rollout.secondsOfEdit"
	rolloutSlowest figure = "sweep.rollout.secondsOfSlowestEdit"
	rolloutTime    figure = "sweep.rollout.seconds"

	// idleEdits is how many edits are timed before the first sweep.
	idleEdits = 15
)

func sweepRows() []row {
	n, idle, within := fullSizes.many, &reference{"idle", "", idleEdit}, atMost("3 x idle", 3)
	return []row{
		{"An edit of one claim of #, idle server", n, milliseconds, of(idleEdit), nil, nil},
		{"An edit of one claim, as a Composition's reaches #", n, milliseconds, of(sweepEdit), idle, within},
		{"The slowest of those edits, among #", n, milliseconds, of(sweepSlowest), idle, nil},
		{"Time for the Composition's edit to reach #", n, seconds, of(sweepTime), nil, nil},
		{"An edit of one claim, as a rollout's wave reaches #", n, milliseconds, of(rolloutEdit), idle, within},
		{"The slowest of those edits, in a wave of #", n, milliseconds, of(rolloutSlowest), idle, nil},
		{"Time for the wave to reach #", n, seconds, of(rolloutTime), nil, nil},
	}
}

// measureSweep times one user's edits while an edit of the Composition reaches every claim
// of the same namespace: first all at once, and then as the single wave of a rollout.
func measureSweep(ctx context.Context, t *trial) error {
	w := workload.Patched("sweep", workload.Resources)
	claims, err := t.define(ctx, w)
	if err != nil {
		return err
	}
	u := &user{trial: t, claims: claims, names: names("stack", t.many), seen: map[string]claimState{}}
	u.changed = make(chan struct{}, 1)
	if err := t.watchAll(ctx, claims, u.observe); err != nil {
		return err
	}
	if _, err := t.costOf(ctx, fmt.Sprintf("%d claims", t.many), func() error {
		if err := t.create(ctx, claims, w, u.names); err != nil {
			return err
		}
		return rig.Await(ctx, "the claims", func(context.Context) (bool, error) { return u.allLeft(""), nil })
	}); err != nil {
		return err
	}
	idle, err := u.editUntil(ctx, func(edits int) bool { return edits == idleEdits })
	if err != nil {
		return err
	}
	t.record(idleEdit, t.many, median(idle))

	if err := u.sweep(ctx, nil, sweepEdit, sweepSlowest, sweepTime); err != nil {
		return err
	}
	return u.sweep(ctx, document{"waves": []any{"100%"}}, rolloutEdit, rolloutSlowest, rolloutTime)
}

// A user edits one claim after another, and waits for each.
type user struct {
	*trial
	claims schema.GroupVersionResource
	names  []string
	edits  int

	changed chan struct{}
	mu      sync.Mutex
	seen    map[string]claimState
}

// A claimState is what a claim showed when it was last ready at its current generation.
type claimState struct{ tier, revision string }

func (u *user) observe(claim *unstructured.Unstructured) {
	ready := object.ConditionOf(claim.Object, object.TypeReady)
	if ready.Status != object.True || ready.ObservedGeneration != claim.GetGeneration() {
		return
	}
	u.mu.Lock()
	defer u.mu.Unlock()
	u.seen[claim.GetName()] = claimState{
		object.String(claim.Object, "status", "tier"), object.ChoiceIn(object.Map(claim.Object, "spec")).Revision,
	}
	select {
	case u.changed <- struct{}{}:
	default:
	}
}

func (u *user) state(name string) claimState {
	u.mu.Lock()
	defer u.mu.Unlock()
	return u.seen[name]
}

// allLeft reports whether every claim is ready at another revision than this one.
func (u *user) allLeft(revision string) bool {
	return !slices.ContainsFunc(u.names, func(name string) bool { return u.state(name).revision == revision })
}

func (u *user) sweep(ctx context.Context, rollout document, typical, slowest, whole figure) error {
	composition := workload.Edited("sweep", workload.Resources, string(whole)).Definitions[1]
	compositions, err := u.served(ctx, composition.GroupVersionKind())
	if err != nil {
		return err
	}
	object.Set(composition.Object, rollout, "spec", "rollout")
	old, times := u.state(u.names[0]).revision, []float64{}
	c, err := u.costOf(ctx, "a sweep", func() error {
		spec := document{"spec": composition.Object["spec"]}
		if err := patch(ctx, u.clients[0].Resource(compositions), composition.GetName(), spec); err != nil {
			return err
		}
		deadline := time.Now().Add(u.timeout)
		times, err = u.editUntil(ctx, func(edits int) bool {
			return edits > 0 && u.allLeft(old) || time.Now().After(deadline)
		})
		if err == nil && !u.allLeft(old) {
			err = errors.Errorf("the edit has not reached every claim after %s", u.timeout)
		}
		return err
	})
	if err != nil {
		return err
	}
	u.record(typical, u.many, median(times))
	u.record(slowest, u.many, slices.Max(times))
	u.record(whole, u.many, c.seconds)
	return nil
}

// editUntil returns how long each edit took.
func (u *user) editUntil(ctx context.Context, enough func(edits int) bool) (times []float64, _ error) {
	for {
		if err := rig.Sleep(ctx, pause); err != nil || enough(len(times)) {
			return times, err
		}
		start := time.Now()
		if err := u.resize(ctx); err != nil {
			return nil, err
		}
		times = append(times, time.Since(start).Seconds())
	}
}

// resize gives the next claim the size that it has not got. That changes all of its resources.
func (u *user) resize(ctx context.Context) error {
	// A prime spreads the edits over claims that a sweep has reached, and claims that it has not.
	const stride = 997
	u.edits++
	name, size, tier := u.names[u.edits*stride%len(u.names)], "small", workload.Tier
	if u.state(name).tier == workload.Tier {
		size, tier = "large", workload.LargeTier
	}
	claims := u.clients[0].Resource(u.claims).Namespace(workload.Namespace)
	if err := patch(ctx, claims, name, document{"spec": document{"size": size}}); err != nil {
		return err
	}
	for expired := time.After(u.timeout); u.state(name).tier != tier; {
		select {
		case <-u.changed:
		case <-expired:
			return errors.Errorf("claim %s does not show its edit after %s", name, u.timeout)
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
	return nil
}
