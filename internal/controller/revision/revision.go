// Package revision keeps a numbered CompositionRevision for each state of a
// Composition, and reports whether the Composition compiles, and whether the
// engine has the permissions that it needs.
package revision

import (
	"context"
	"strings"

	"github.com/pkg/errors"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/source"

	v1 "github.com/tenon-dev/tenon/apis/apiextensions/v1"
	"github.com/tenon-dev/tenon/internal/core/selection"
	"github.com/tenon-dev/tenon/internal/runtime/cache"
	"github.com/tenon-dev/tenon/internal/runtime/loop"
	"github.com/tenon-dev/tenon/internal/runtime/status"
)

const workers = 4

type reconciler struct {
	status.Reporter
	client   client.Client
	statuses *status.Writer
	compile  selection.Compiler
}

// Setup adds the controller to the manager. It calls compile on every pass,
// so whatever else that depends on belongs in triggers, which enqueue the names
// of Compositions.
func Setup(mgr ctrl.Manager, watches *cache.Manager, compile selection.Compiler, triggers ...source.Source) error {
	r := &reconciler{
		Reporter: status.NewReporter(mgr, watches), client: mgr.GetClient(), statuses: status.NewWriter(mgr.GetClient()),
		compile: compile,
	}
	if err := setupChecker(mgr, watches, r); err != nil {
		return err
	}
	b := ctrl.NewControllerManagedBy(mgr).
		Named("revision").
		For(&v1.Composition{}).
		Watches(&v1.CompositionRevision{}, handler.EnqueueRequestsFromMapFunc(r.compositionsOf)).
		Watches(&v1.CompositeResourceDefinition{}, handler.EnqueueRequestsFromMapFunc(r.compositionsFor),
			builder.WithPredicates(predicate.GenerationChangedPredicate{})).
		WithOptions(loop.ControllerOptions(watches, controller.Options{MaxConcurrentReconciles: workers}))
	for _, trigger := range triggers {
		b = b.WatchesRawSource(trigger)
	}
	return errors.Wrap(b.Complete(r), "cannot set up the revision controller")
}

// compositionsOf goes by label and by name, because a restored revision has no
// owner, and one that is in the way may have no label either.
func (r *reconciler) compositionsOf(ctx context.Context, rev client.Object) []ctrl.Request {
	prefix := rev.GetName()[:max(0, strings.LastIndex(rev.GetName(), "-"))]
	return loop.Requests(ctx, r.client, &v1.CompositionList{}, func(comp *v1.Composition) bool {
		label := v1.CompositionNameLabel(comp.Name)
		return label == rev.GetLabels()[v1.LabelCompositionName] || label == prefix || comp.Name == prefix
	})
}

func (r *reconciler) Reconcile(ctx context.Context, req ctrl.Request) (ctrl.Result, error) {
	comp := &v1.Composition{}
	if err := r.client.Get(ctx, req.NamespacedName, comp); err != nil {
		return ctrl.Result{}, errors.Wrap(client.IgnoreNotFound(err), "cannot get the Composition")
	}
	if comp.DeletionTimestamp != nil {
		return ctrl.Result{}, nil
	}
	current, valid, err := r.record(ctx, comp)
	o := status.Of(err)
	if apierrors.IsInvalid(err) {
		o.State = status.Terminal
	}
	moved := err == nil && comp.Status.CurrentRevision != current
	if moved {
		comp.Status.CurrentRevision = current
	}
	result, err := r.Report(ctx, r.statuses.Typed(comp, &comp.Status.ConditionedStatus, moved), o,
		status.Update{Condition: valid, Event: warning("ValidateComposition", "Validate")},
		status.Update{Condition: o.Synced(), Event: warning("CreateRevision", "Record")},
	)
	if moved && result.Wrote {
		message := "The current revision is " + current
		r.Record(comp, status.Event{Reason: "CreateRevision", Action: "Record", Message: message})
	}
	return status.Requeue(result, err)
}

func warning(reason, action string) status.Event {
	return status.Event{Warning: true, Reason: reason, Action: action}
}
