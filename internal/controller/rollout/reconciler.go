// Package rollout moves composites to a Composition's new revision wave by wave,
// and prunes the revisions that nothing needs.
package rollout

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	"github.com/pkg/errors"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	v1 "github.com/tenon-dev/tenon/apis/apiextensions/v1"
	"github.com/tenon-dev/tenon/internal/core/cluster"
	"github.com/tenon-dev/tenon/internal/core/rollout"
	"github.com/tenon-dev/tenon/internal/core/selection"
	"github.com/tenon-dev/tenon/internal/runtime/cache"
	"github.com/tenon-dev/tenon/internal/runtime/loop"
	"github.com/tenon-dev/tenon/internal/runtime/status"
)

// minPassInterval merges the changes of many composites, each of which would start a pass.
const minPassInterval = 500 * time.Millisecond

type reconciler struct {
	status.Reporter
	loop *loop.Loop
	// client reads from the cache that composites select their revision from, so
	// nothing is moved on a status that they have yet to see.
	client client.Client
	// summaries holds a Composition's fleet from its last pass, by its name.
	summaries sync.Map
	// started is when this replica began to lead.
	started time.Time
}

// Setup adds the controller to the manager.
func Setup(ctx context.Context, mgr manager.Manager, watches *cache.Manager) error {
	// A restored revision can change a rollout, though the Composition stays as it is.
	var running atomic.Pointer[loop.Loop]
	err := cache.OnChange(ctx, mgr.GetCache(), &v1.CompositionRevision{}, func(_, rev *v1.CompositionRevision) {
		if l := running.Load(); l != nil && rev != nil && metav1.GetControllerOfNoCopy(rev) != nil {
			l.Enqueue(types.NamespacedName{Name: metav1.GetControllerOfNoCopy(rev).Name})
		}
	})
	if err := cmp.Or(err, setupCleaner(ctx, mgr, watches)); err != nil {
		return err
	}
	build := func(l *loop.Loop) loop.Reconciler {
		running.Store(l)
		return &reconciler{
			Reporter: status.NewReporter(mgr, watches), loop: l, client: mgr.GetClient(), started: l.Clock().Now(),
		}
	}
	return loop.Add(mgr, watches, cluster.Compositions(), mgr.GetLogger().WithName("rollout"), build)
}

// A pass is one reconciliation of one Composition.
type pass struct {
	*reconciler
	reads *loop.Reads
	comp  *v1.Composition
	// revisions are the Composition's, the latest first.
	revisions []v1.CompositionRevision
	// fleet is nil until it is asked for.
	fleet *fleet
}

func (r *reconciler) Forget(_ context.Context, key types.NamespacedName) {
	r.summaries.Delete(key.Name)
}

func (r *reconciler) Reconcile(ctx context.Context, stored *cluster.Object, reads *loop.Reads) (loop.Result, error) {
	p := &pass{reconciler: r, reads: reads, comp: &v1.Composition{}}
	ready, err := p.load(ctx, stored)
	var result loop.Result
	if ready {
		result.After, err = p.roll(ctx)
	}
	if ready && err == nil {
		_, err = p.annotate(ctx)
	}
	if ready && err == nil {
		err = p.prune(ctx)
	}
	if p.fleet == nil {
		r.Forget(ctx, stored.Key)
	} else {
		result.Hold = minPassInterval
	}
	return result, status.Of(err).Err()
}

// load reports whether there is anything to do, and the Composition has its revision.
func (p *pass) load(ctx context.Context, stored *cluster.Object) (bool, error) {
	if err := p.client.Get(ctx, stored.Key, p.comp); err != nil {
		return false, cluster.StaleIfGone(err)
	}
	if p.comp.ResourceVersion != stored.ResourceVersion {
		return false, cluster.ErrStale
	}
	synced := p.comp.Status.GetCondition(xpv2.TypeSynced)
	if stored.Deleting || synced.Status != corev1.ConditionTrue || synced.ObservedGeneration != p.comp.Generation {
		return false, nil
	}

	var list v1.CompositionRevisionList
	labelled := client.MatchingLabels{v1.LabelCompositionName: v1.CompositionNameLabel(p.comp.Name)}
	if err := p.client.List(ctx, &list, labelled, client.UnsafeDisableDeepCopy); err != nil {
		return false, errors.Wrap(err, "cannot list CompositionRevisions")
	}
	p.revisions = rollout.OwnRevisions(p.comp, list.Items)
	slices.Reverse(p.revisions)
	spec := &p.comp.Spec
	if spec.Rollout == nil && spec.RevisionHistoryLimit == nil && p.comp.Status.Rollout == nil &&
		p.history().Failed() == nil && rollout.InheritedStable(p.comp, p.revisions) == nil {
		return false, nil
	}
	if len(p.revisions) == 0 || p.revisions[0].Name != p.comp.Status.CurrentRevision {
		return false, cluster.ErrStale
	}
	return true, nil
}

func (p *pass) history() selection.History {
	return selection.History{Composition: p.comp, Revisions: p.revisions}
}

func (p *pass) revision(name string) *v1.CompositionRevision {
	if i := slices.IndexFunc(p.revisions, func(r v1.CompositionRevision) bool { return r.Name == name }); i >= 0 {
		return &p.revisions[i]
	}
	return nil
}
