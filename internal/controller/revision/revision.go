// Package revision keeps a numbered CompositionRevision for each state of a
// Composition, and reports whether the Composition compiles, and whether the
// engine has the permissions that it needs.
package revision

import (
	"context"
	"strings"

	"github.com/pkg/errors"
	"k8s.io/client-go/tools/events"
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
	"github.com/tenon-dev/tenon/internal/runtime/notice"
)

const workers = 4

type reconciler struct {
	client   client.Client
	statuses *notice.StatusWriter
	events   events.EventRecorder
	compile  selection.Compiler
}

// Setup adds the controller to the manager. It calls compile on every pass,
// so whatever else that depends on belongs in triggers, which enqueue the names
// of Compositions.
func Setup(mgr ctrl.Manager, watches *cache.Manager, compile selection.Compiler, triggers ...source.Source) error {
	statuses := notice.NewStatusWriter(mgr.GetClient())
	if err := setupChecker(mgr, watches, statuses); err != nil {
		return err
	}
	r := &reconciler{client: mgr.GetClient(), statuses: statuses, events: mgr.GetEventRecorder("tenon"), compile: compile}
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
	var comps v1.CompositionList
	if err := r.client.List(ctx, &comps, client.UnsafeDisableDeepCopy); err != nil {
		ctrl.LoggerFrom(ctx).Error(err, "Cannot list Compositions", "revision", rev.GetName())
		return nil
	}
	prefix := rev.GetName()[:max(0, strings.LastIndex(rev.GetName(), "-"))]
	var requests []ctrl.Request
	for i := range comps.Items {
		comp := &comps.Items[i]
		if label := v1.CompositionNameLabel(comp.Name); label == rev.GetLabels()[v1.LabelCompositionName] || label == prefix || comp.Name == prefix {
			requests = append(requests, ctrl.Request{NamespacedName: client.ObjectKeyFromObject(comp)})
		}
	}
	return requests
}

func (r *reconciler) Reconcile(ctx context.Context, req ctrl.Request) (ctrl.Result, error) {
	comp := &v1.Composition{}
	if err := r.client.Get(ctx, req.NamespacedName, comp); err != nil {
		return ctrl.Result{}, errors.Wrap(client.IgnoreNotFound(err), "cannot get the Composition")
	}
	if comp.DeletionTimestamp != nil {
		return ctrl.Result{}, nil
	}
	current, verdict, problem := r.record(ctx, comp)
	if problem != nil && notice.Stale(problem.cause) {
		return ctrl.Result{}, nil
	}
	if err := r.report(ctx, comp, current, verdict, problem); err != nil {
		return ctrl.Result{}, err
	}
	return ctrl.Result{}, problem.retry()
}
