package loop

import (
	"context"
	"sync"
	"time"

	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/types"

	"github.com/tenon-dev/tenon/apis/catalog/v1alpha1"
	"github.com/tenon-dev/tenon/internal/core/cluster"
	"github.com/tenon-dev/tenon/internal/pipeline"
	"github.com/tenon-dev/tenon/internal/pipeline/step"
	"github.com/tenon-dev/tenon/internal/runtime/cache"
	"github.com/tenon-dev/tenon/internal/runtime/telemetry"
)

// A measured Reconciler records its passes.
type measured struct {
	Reconciler
	objects *cache.Store
	meter   *telemetry.Loop
	steps   pipeline.Observer

	mu sync.Mutex
	// created is for the objects that this process saw new, and not yet ready.
	// Conditions alone cannot tell a first readiness from a recovery.
	created map[types.NamespacedName]time.Time
}

// measure records the loop's work for as long as the loop lives.
func (l *Loop) measure(r Reconciler) Reconciler {
	if l.manager.Telemetry == nil {
		return r
	}
	o := &measured{Reconciler: r, objects: l.Objects}
	o.meter = &telemetry.Loop{
		Kind: l.Objects.Query().GVK.GroupKind().String(), Family: l.family(), Depth: l.queue.Len,
		CountByState: o.countByState,
	}
	o.steps = func(ctx context.Context, name, function string) (context.Context, func(error)) {
		ctx, end := o.meter.Step(ctx, name, function)
		return ctx, func(err error) { end(resultOf(err)) }
	}
	l.releases = append(l.releases, l.manager.Telemetry.Add(o.meter))
	return o
}

func (l *Loop) family() telemetry.Family {
	kind := l.Objects.Query().GVK
	switch def := l.Definition(); {
	case def != nil && kind == def.CompositeGVK():
		return telemetry.Composites
	case def != nil:
		return telemetry.Claims
	case kind.Group == v1alpha1.BrokerGVK.Group:
		return telemetry.Catalog
	}
	return 0
}

func (o *measured) Reconcile(ctx context.Context, stored *cluster.Object, reads *Reads) (Result, error) {
	ctx, end := o.meter.Pass(ctx, stored.Key)
	outcome := telemetry.Failed // This stands if the pass panics.
	defer func() { end(outcome) }()
	if o.meter.Family == telemetry.Composites {
		ctx = pipeline.WithObserver(ctx, o.steps)
	}
	result, err := o.Reconciler.Reconcile(ctx, stored, reads)
	outcome = resultOf(err)
	if o.meter.Family != 0 {
		o.noteReadiness(stored)
	}
	return result, err
}

func (o *measured) Forget(ctx context.Context, key types.NamespacedName) {
	o.Reconciler.Forget(ctx, key)
	o.mu.Lock()
	defer o.mu.Unlock()
	delete(o.created, key)
}

// noteReadiness compares an object from before a pass with what the pass left.
func (o *measured) noteReadiness(before *cluster.Object) {
	after := o.objects.Get(before.Key)
	o.mu.Lock()
	defer o.mu.Unlock()
	if before.Health.New && !before.Deleting {
		if o.created == nil {
			o.created = map[types.NamespacedName]time.Time{}
		}
		o.created[before.Key] = before.Health.Since()
	}
	if created, ok := o.created[before.Key]; ok && after != nil && after.Health.State == cluster.Ready {
		o.meter.Ready(created)
		// A map keeps its size, which a burst of new objects may have made large.
		if delete(o.created, before.Key); len(o.created) == 0 {
			o.created = nil
		}
	}
}

func (o *measured) countByState() []telemetry.StateCount {
	if o.objects.Err() != nil {
		return nil
	}
	counts := make([]telemetry.StateCount, cluster.States)
	for state := range cluster.States {
		counts[state].State = state.String()
	}
	for _, obj := range o.objects.List() {
		t := &counts[obj.Health.State]
		t.Count++
		if since := obj.Health.Since(); obj.Health.State != cluster.Ready && (t.Since.IsZero() || since.Before(t.Since)) {
			t.Since = since
		}
	}
	return counts
}

func resultOf(err error) telemetry.Result {
	switch {
	case err == nil:
		return telemetry.Succeeded
	case cluster.IsStale(err), errors.Is(err, cluster.ErrLoading), errors.Is(err, step.ErrPending),
		errors.Is(err, context.Canceled):
		return telemetry.Repeated
	}
	return telemetry.Failed
}

// Telemetry returns the engine's Recorder.
func (l *Loop) Telemetry() *telemetry.Recorder { return l.manager.Telemetry }
