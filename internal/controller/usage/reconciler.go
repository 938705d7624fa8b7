package usage

import (
	"context"
	"slices"
	"time"

	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/runtime/cache"
	"github.com/tenon-dev/tenon/internal/runtime/loop"
)

// A reconciler serves one kind of Usage. The three share a ledger.
type reconciler struct {
	kind    schema.GroupVersionKind
	loop    *loop.Loop
	all     []*cache.Store // The Usages of every kind.
	ledger  *ledger
	janitor *janitor
}

// A pass is one reconciliation of one Usage.
type pass struct {
	*reconciler
	reads *loop.Reads
	draft *cache.Draft
	self  object.Ref
	wrote bool
}

// An unmetError is what a Usage waits for. A watch or an edit ends the wait, so
// it is reported but not retried.
type unmetError struct {
	error
	// rejected says that the Usage asks for what it may not have.
	rejected bool
}

func unmet(format string, args ...any) error {
	return unmetError{error: errors.Errorf(format, args...)}
}

func rejected(format string, args ...any) error {
	return unmetError{error: errors.Errorf(format, args...), rejected: true}
}

func isUnmet(err error) bool { return errors.As(err, &unmetError{}) }

func (r *reconciler) Reconcile(ctx context.Context, stored *cache.Object, reads *loop.Reads) (loop.Result, error) {
	r.ledger.load(r.all)
	p := &pass{reconciler: r, reads: reads, draft: r.loop.Objects.Edit(stored)}
	p.self = object.RefTo(p.draft.Object)

	var err error
	if stored.Deleting {
		err = p.finalize(ctx)
	} else {
		err = p.protect(ctx)
	}
	err = p.report(ctx, err)
	return loop.Result{Wrote: p.wrote}, err
}

// Forget releases the object of a Usage that went without its finalizer.
func (r *reconciler) Forget(key types.NamespacedName) {
	r.janitor.release(object.Ref{APIVersion: r.kind.GroupVersion().String(), Kind: r.kind.Kind, Namespace: key.Namespace, Name: key.Name})
}

// report turns the outcome of a pass into conditions, and returns the
// error to retry, if any.
func (p *pass) report(ctx context.Context, outcome error) error {
	deleting := p.draft.Stored.Deleting
	ready := object.Available()
	switch {
	case errors.Is(outcome, cache.ErrLoading):
		return nil
	case loop.IsTransient(outcome), deleting && outcome == nil:
		return outcome
	case deleting:
		ready = object.Unready(object.ReasonDeleting, outcome.Error())
	case isUnmet(outcome):
		ready = object.Unready(object.ReasonWaiting, outcome.Error())
	case outcome != nil:
		ready = object.Unready(object.ReasonError, outcome.Error())
	}
	synced := object.Synced("")
	if wait := (unmetError{}); outcome != nil && (!errors.As(outcome, &wait) || wait.rejected) {
		synced = object.Unsynced(outcome.Error())
	}
	if err := p.setConditions(ctx, ready, synced); err != nil || isUnmet(outcome) {
		return err
	}
	return outcome
}

func (p *pass) setConditions(ctx context.Context, ready, synced object.Condition) error {
	usage := p.draft.Stored.Decode()
	before := object.ConditionsOf(usage.Object)
	after := before.With(time.Now(), ready.At(usage.GetGeneration()), synced.At(usage.GetGeneration()))
	if slices.Equal(before, after) {
		return nil
	}
	object.Set(usage.Object, after.Value(), "status", object.FieldConditions)
	p.wrote = true
	_, err := p.loop.Objects.Update(ctx, usage, "status")
	return errors.Wrap(loop.StaleIfGone(err), "cannot update the Usage's status")
}

func (p *pass) save(ctx context.Context) error {
	wrote, err := p.draft.Save(ctx)
	p.wrote = p.wrote || wrote
	return errors.Wrap(cache.Explain(loop.StaleIfGone(err), p.self), "cannot update the Usage")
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
