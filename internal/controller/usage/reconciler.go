// Package usage keeps the objects that Usages name from being deleted. It marks
// them, and an admission policy refuses to delete what is marked.
package usage

import (
	"context"

	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/tenon-dev/tenon/apis/apiextensions/v1alpha1"
	protection "github.com/tenon-dev/tenon/apis/protection/v1beta1"
	"github.com/tenon-dev/tenon/internal/core/cluster"
	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/runtime/cache"
	"github.com/tenon-dev/tenon/internal/runtime/loop"
	"github.com/tenon-dev/tenon/internal/runtime/status"
)

// Kinds are the kinds of Usage, at their stored versions.
var Kinds = []schema.GroupVersionKind{protection.UsageGVK, protection.ClusterUsageGVK, v1alpha1.UsageGVK}

// Setup adds the controller to the manager.
func Setup(mgr manager.Manager, watches *cache.Manager) error {
	holders := newHolderIndex()
	for _, kind := range Kinds {
		build := func(l *loop.Loop) loop.Reconciler {
			r := &reconciler{kind: kind, loop: l, watches: watches, holders: holders}
			// No Usage may release an object before those of every kind are known.
			for _, gvk := range Kinds {
				r.all = append(r.all, l.Watch(cluster.Query{GVK: gvk}, func(_, _ *cluster.Object) {}))
			}
			return r
		}
		log := mgr.GetLogger().WithName("usage").WithValues("kind", kind.GroupKind().String())
		if err := loop.Add(mgr, watches, cluster.Query{GVK: kind}, log, build); err != nil {
			return err
		}
	}
	return nil
}

// A reconciler serves one kind of Usage. The three share one holderIndex.
type reconciler struct {
	kind    schema.GroupVersionKind
	loop    *loop.Loop
	all     []*cache.Store // The Usages of every kind.
	holders *holderIndex
	watches *cache.Manager
}

// A pass is one reconciliation of one Usage.
type pass struct {
	*reconciler
	reads *loop.Reads
	draft *cluster.Draft
	self  object.Ref
	wrote bool
}

// waiting says what a Usage waits for.
func waiting(format string, args ...any) error {
	return status.Waitingf(object.ReasonWaiting, format, args...)
}

// rejected says that a Usage asks for what it may not have.
func rejected(format string, args ...any) error {
	return status.Terminalf(object.ReasonWaiting, format, args...)
}

// isWaiting reports whether err comes from waiting or rejected.
func isWaiting(err error) bool { return errors.As(err, &status.Outcome{}) }

func (r *reconciler) Reconcile(ctx context.Context, stored *cluster.Object, reads *loop.Reads) (loop.Result, error) {
	r.holders.load(r.all)
	p := &pass{reconciler: r, reads: reads, draft: cluster.Edit(r.loop.Objects, stored)}
	p.self = object.RefTo(p.draft.Object)

	var err error
	if stored.Deleting {
		err = p.finalize(ctx)
	} else {
		err = p.protect(ctx)
	}
	return p.report(ctx, status.Of(err))
}

func (p *pass) report(ctx context.Context, o status.Outcome) (loop.Result, error) {
	ready := o.Condition(object.TypeReady)
	switch {
	case p.draft.Stored.Deleting:
		// One that is done has lost its finalizer, and may be gone.
		ready.Reason, o.Silent = object.ReasonDeleting, o.Silent || o.State == status.Done
	case o.State == status.Done:
		ready = object.Available()
	}
	usage := p.draft.Stored.Decode()
	subject := status.Unstructured(p.loop.Objects, usage, object.Map(usage.Object, "status"))
	result, err := status.Reporter{Clock: p.loop.Clock()}.Report(ctx, subject, o,
		status.Update{Condition: ready}, status.Update{Condition: o.Synced()})
	result.Wrote = result.Wrote || p.wrote
	return result, err
}

func (p *pass) save(ctx context.Context) error {
	wrote, err := p.draft.Save(ctx)
	p.wrote = p.wrote || wrote
	return errors.Wrap(cluster.Explain(cluster.StaleIfGone(err), p.self), "cannot update the Usage")
}

// annotate sets an annotation of the Usage, or removes it if value is empty.
func (p *pass) annotate(key, value string) {
	if value == "" {
		p.draft.Set(nil, "metadata", "annotations", key)
		return
	}
	p.draft.Set(value, "metadata", "annotations", key)
}

// composed reports whether a composite made the Usage. The label outlasts the
// owner reference, which the garbage collector removes during a teardown.
func (p *pass) composed() bool {
	return object.Label(p.draft.Object, object.LabelComposite) != ""
}
