package rollout

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/pkg/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/clock"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/handler"

	v1 "github.com/tenon-dev/tenon/apis/apiextensions/v1"
	"github.com/tenon-dev/tenon/internal/core/cluster"
	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/core/revision"
	"github.com/tenon-dev/tenon/internal/core/rollout"
	"github.com/tenon-dev/tenon/internal/runtime/cache"
	"github.com/tenon-dev/tenon/internal/runtime/loop"
	"github.com/tenon-dev/tenon/internal/runtime/status"
)

const (
	// recreateGrace is how long all revisions of a deleted Composition stay, for one that is being replaced.
	recreateGrace = 10 * time.Second
	// fleetChangeDelay merges the changes of many composites, since each pass decodes them all.
	fleetChangeDelay = 5 * time.Second
)

// A cleaner deletes the revisions that a deleted Composition has left, once nothing uses them.
// Its keys are the values of the label that names a revision's Composition.
type cleaner struct {
	client client.Client
	clock  clock.PassiveClock
	// since holds when each key was first found to have revisions left. There is one worker.
	since map[string]time.Time
	// orphaned has the keys whose Composition was seen to be deleted with --cascade=orphan.
	orphaned sync.Map
}

func setupCleaner(ctx context.Context, mgr ctrl.Manager, watches *cache.Manager) error {
	c := &cleaner{client: mgr.GetClient(), clock: watches.Clock, since: map[string]time.Time{}}
	if err := cache.OnChange(ctx, mgr.GetCache(), &v1.Composition{}, c.noteOrphaning); err != nil {
		return err
	}
	enqueue := handler.EnqueueRequestsFromMapFunc(func(_ context.Context, o client.Object) []ctrl.Request {
		key := o.GetLabels()[v1.LabelCompositionName]
		if _, isComposition := o.(*v1.Composition); isComposition {
			key = v1.CompositionNameLabel(o.GetName())
		}
		return []ctrl.Request{{NamespacedName: client.ObjectKey{Name: key}}}
	})
	reconciler, reads := loop.WithReads(watches, fleetChangeDelay, c.reconcile)
	err := ctrl.NewControllerManagedBy(mgr).
		Named("revision-cleaner").
		Watches(&v1.Composition{}, enqueue).
		Watches(&v1.CompositionRevision{}, enqueue).
		WatchesRawSource(reads).
		WithOptions(loop.ControllerOptions(watches, controller.Options{})).
		Complete(reconciler)
	return errors.Wrap(err, "cannot set up the cleaner of revisions")
}

func (c *cleaner) noteOrphaning(_, comp *v1.Composition) {
	switch {
	case comp == nil:
	case comp.DeletionTimestamp == nil:
		c.orphaned.Delete(v1.CompositionNameLabel(comp.Name))
	case slices.Contains(comp.Finalizers, metav1.FinalizerOrphanDependents):
		c.orphaned.Store(v1.CompositionNameLabel(comp.Name), true)
	}
}

func (c *cleaner) reconcile(ctx context.Context, key string, reads *loop.Reads) (ctrl.Result, error) {
	left, err := c.leftBehind(ctx, key)
	if len(left) == 0 {
		delete(c.since, key)
		return ctrl.Result{}, err
	}
	c.since[key] = cmp.Or(c.since[key], c.clock.Now())
	if wait := recreateGrace - c.clock.Since(c.since[key]); wait > 0 {
		return ctrl.Result{RequeueAfter: wait}, nil
	}
	if _, orphaned := c.orphaned.Load(key); orphaned {
		return ctrl.Result{}, c.release(ctx, left)
	}

	named, err := c.named(ctx, reads, left)
	if errors.Is(err, cluster.ErrLoading) {
		return ctrl.Result{}, nil // The pass is repeated once the watch has loaded.
	}
	if err != nil {
		return ctrl.Result{}, err
	}
	needed := rollout.Needed(left, named.Has)
	for i := range left {
		if !slices.Contains(needed, left[i].Name) {
			err = cmp.Or(err, deleteRevision(ctx, c.client, &left[i]))
		}
	}
	return ctrl.Result{}, err
}

// leftBehind returns the revisions that the garbage collector would have deleted, but for their CRD.
// One that was restored has no owner at all, and stays for its Composition to be restored too.
func (c *cleaner) leftBehind(ctx context.Context, key string) ([]v1.CompositionRevision, error) {
	var revs v1.CompositionRevisionList
	var comps v1.CompositionList
	err := cmp.Or(
		c.client.List(ctx, &revs, client.MatchingLabels{v1.LabelCompositionName: key}, client.UnsafeDisableDeepCopy),
		c.client.List(ctx, &comps, client.UnsafeDisableDeepCopy))
	if err != nil {
		return nil, errors.Wrap(err, "cannot list Compositions and their revisions")
	}
	at := slices.IndexFunc(comps.Items,
		func(comp v1.Composition) bool { return v1.CompositionNameLabel(comp.Name) == key })
	return slices.DeleteFunc(revs.Items, func(rev v1.CompositionRevision) bool {
		return len(rev.OwnerReferences) != 1 || !revision.IsCRDOwner(rev.OwnerReferences[0]) ||
			rev.DeletionTimestamp != nil || at >= 0 && revision.InHistory(&rev, &comps.Items[at])
	}), nil
}

// release leaves revisions without any owner, as the delete of their Composition asked.
func (c *cleaner) release(ctx context.Context, revisions []v1.CompositionRevision) error {
	for i := range revisions {
		rev := &revisions[i]
		next := rev.DeepCopy()
		next.OwnerReferences = nil
		err := c.client.Patch(ctx, next, client.MergeFromWithOptions(rev, client.MergeFromWithOptimisticLock{}))
		if status.IgnoreRace(err) != nil {
			return errors.Wrapf(err, "cannot orphan CompositionRevision %s", rev.Name)
		}
	}
	return nil
}

// named returns the revisions that the claims and composites of some revisions' kinds name.
func (c *cleaner) named(
	ctx context.Context, reads *loop.Reads, revisions []v1.CompositionRevision,
) (sets.Set[string], error) {
	names, types := sets.New[string](), sets.New[v1.TypeReference]()
	for i := range revisions {
		types.Insert(revisions[i].Spec.CompositeTypeRef)
	}
	for t := range types {
		queries, err := c.usersOf(ctx, t)
		if err != nil {
			return nil, err
		}
		for _, q := range queries {
			objects, err := reads.List(q)
			if absent := (*cluster.NotServedError)(nil); errors.As(err, &absent) && absent.Alternative == "" {
				continue
			}
			if err != nil {
				return nil, errors.Wrapf(err, "cannot list kind %s", q.GVK.Kind)
			}
			for _, o := range objects {
				spec := object.Map(o.Decode().Object, "spec")
				names.Insert(object.ChoiceIn(spec).Revision, object.ChoiceIn(object.Map(spec, "crossplane")).Revision)
			}
		}
	}
	return names, nil
}

// usersOf returns the queries for the claims and composites of a type. A kind that is gone has none, and the engine
// may have lost the right to watch it.
func (c *cleaner) usersOf(ctx context.Context, t v1.TypeReference) ([]cluster.Query, error) {
	xrd, err := definitionOf(ctx, c.client, t)
	switch {
	case err != nil:
		return nil, err
	case xrd != nil && xrd.OffersClaim():
		return []cluster.Query{cluster.Composites(xrd).Whole(), cluster.Claims(xrd).Whole()}, nil
	case xrd != nil:
		return []cluster.Query{cluster.Composites(xrd).Whole()}, nil
	}
	// Composites can outlast their XRD, if it was deleted with --cascade=orphan.
	crd, err := cache.FindCRD(ctx, c.client, t.GroupVersionKind().GroupKind())
	if crd == nil {
		return nil, err
	}
	return []cluster.Query{{GVK: t.GroupVersionKind()}}, nil
}
