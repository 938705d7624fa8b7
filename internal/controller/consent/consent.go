// Package consent reports on each Composition which deletions wait for consent, and the line that gives it.
package consent

import (
	"cmp"
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	v1 "github.com/tenon-dev/tenon/apis/apiextensions/v1"
	"github.com/tenon-dev/tenon/internal/core/cluster"
	"github.com/tenon-dev/tenon/internal/core/deletion"
	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/core/platform"
	"github.com/tenon-dev/tenon/internal/core/text"
	"github.com/tenon-dev/tenon/internal/runtime/cache"
	"github.com/tenon-dev/tenon/internal/runtime/loop"
	"github.com/tenon-dev/tenon/internal/runtime/status"
)

// Each change of a held composite would start a pass, which decodes them all. So the next pass waits for
// minPassInterval, or for intervalPerComposite times their number if that is longer.
const (
	minPassInterval      = 500 * time.Millisecond
	intervalPerComposite = 500 * time.Microsecond
)

// maxNamed is how many claims the condition names.
const maxNamed = 5

type reconciler struct {
	status.Reporter
	loop     *loop.Loop
	platform *platform.Platform
}

// Setup adds the controller to the manager.
func Setup(ctx context.Context, mgr manager.Manager, watches *cache.Manager, pl *platform.Platform) error {
	var running atomic.Pointer[loop.Loop]
	build := func(l *loop.Loop) loop.Reconciler {
		running.Store(l)
		return &reconciler{Reporter: status.NewReporter(mgr, watches), loop: l, platform: pl}
	}
	// The composites are watched at the version that their XRD serves.
	xrdChanged := func(was, is *v1.CompositeResourceDefinition) {
		if l := running.Load(); l != nil && (was == nil || is == nil || was.Status.Controllers != is.Status.Controllers) {
			l.EnqueueAll()
		}
	}
	return cmp.Or(
		cache.OnChange(ctx, mgr.GetCache(), &v1.CompositeResourceDefinition{}, xrdChanged),
		loop.Add(mgr, watches, cluster.Compositions(), mgr.GetLogger().WithName("consent"), build))
}

func (*reconciler) Forget(context.Context, types.NamespacedName) {}

func (r *reconciler) Reconcile(ctx context.Context, stored *cluster.Object, reads *loop.Reads) (loop.Result, error) {
	comp := stored.Decode()
	held, err := r.held(ctx, comp, reads)
	if err != nil {
		return loop.Result{}, status.Of(err).Err()
	}
	var waiting []object.Composite
	for _, o := range held {
		if xr := object.AsComposite(o.Decode().Object); !o.Deleting && xr.Choice().Composition == comp.GetName() {
			waiting = append(waiting, xr)
		}
	}
	result, err := r.report(ctx, comp, waiting)
	if len(held) > 0 {
		result.Hold = max(minPassInterval, time.Duration(len(held))*intervalPerComposite)
	}
	return result, err
}

func (r *reconciler) report(
	ctx context.Context, comp *unstructured.Unstructured, waiting []object.Composite,
) (loop.Result, error) {
	conditions := object.ConditionsOf(comp.Object)
	if len(waiting) == 0 && conditions.Get(object.TypeDeletionHeld).Type == "" {
		return loop.Result{}, nil
	}
	subject := status.Unstructured(r.loop.Objects, comp, object.Map(comp.Object, "status"))
	var updates []status.Update
	if len(waiting) == 0 {
		subject.Conditions = conditions.Only(func(t string) bool { return t != object.TypeDeletionHeld })
	} else {
		update := status.Update{Condition: condition(waiting)}
		if conditions.Get(object.TypeDeletionHeld).Type == "" {
			update.Event = status.Event{Warning: true, Reason: update.Reason, Action: "HoldDeletion"}
		}
		updates = append(updates, update)
	}
	return r.Report(ctx, subject, status.Outcome{}, updates...)
}

// held returns the composites of the Composition's kind that wait for consent, in whatever shard.
func (r *reconciler) held(
	ctx context.Context, comp *unstructured.Unstructured, reads *loop.Reads,
) ([]*cluster.Object, error) {
	composed, _ := object.RefAt(comp.Object, "spec", "compositeTypeRef")
	xrd, err := r.platform.XRD(ctx, composed.GVK().GroupKind())
	if xrd == nil || xrd.Status.Controllers.CompositeResourceType.Kind == "" {
		return nil, err
	}
	return reads.List(cluster.AwaitingConsent(xrd.Status.Controllers.CompositeResourceType.GroupVersionKind()))
}

func condition(waiting []object.Composite) object.Condition {
	consent := deletion.Consent{}
	var names []string
	for _, xr := range waiting {
		consent.AddAwaited(xr.Object)
		ref, claimed := xr.ClaimRef()
		if !claimed {
			ref = object.RefTo(xr.Object)
		}
		names = append(names, ref.String())
	}
	return object.Condition{
		Type: object.TypeDeletionHeld, Status: object.True, Reason: string(deletion.AwaitConsent),
		Message: fmt.Sprintf("A change of the platform would delete or replace resources that may hold data, so they are "+
			"kept for %s. The condition DeletionHeld of each says more. To allow this one change, add to the "+
			"Composition's annotations: %s", text.Series(text.Unique(names), "and", maxNamed), consent.Line()),
	}
}
