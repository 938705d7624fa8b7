package classes

import (
	"cmp"
	"context"
	"fmt"

	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/types"

	v1 "github.com/tenon-dev/tenon/apis/apiextensions/v1"
	"github.com/tenon-dev/tenon/internal/core/class"
	"github.com/tenon-dev/tenon/internal/core/cluster"
	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/core/xrd"
	"github.com/tenon-dev/tenon/internal/runtime/loop"
	"github.com/tenon-dev/tenon/internal/runtime/status"
)

const reasonUnusable = "Unusable"

// A reporter keeps a class while claims use it, and says whether a new claim could.
type reporter struct {
	loop  *loop.Loop
	index *Index
}

func (*reporter) Forget(context.Context, types.NamespacedName) {}

func (r *reporter) Reconcile(ctx context.Context, stored *cluster.Object, reads *loop.Reads) (loop.Result, error) {
	wrote, err := r.serve(ctx, cluster.Edit(r.loop.Objects, stored), reads)
	if errors.Is(err, cluster.ErrLoading) {
		err = nil
	}
	return loop.Result{Wrote: wrote}, cluster.StaleIfGone(err)
}

func (r *reporter) serve(ctx context.Context, draft *cluster.Draft, reads *loop.Reads) (wrote bool, err error) {
	claims, err := r.count(draft.Stored)
	if err != nil {
		return false, err
	}
	share := r.loop.Share()
	if !share.First() {
		note(draft, share, claims)
		return draft.Save(ctx)
	}

	others, allClosed := elsewhere(draft, share)
	claims += others
	if !draft.Stored.Deleting {
		draft.SetFinalizer(class.Finalizer, true)
	} else if claims == 0 && allClosed {
		if err := r.removeFinalizer(ctx, draft); err != nil {
			return false, err
		}
	}
	if wrote, err = draft.Save(ctx); err != nil || draft.Stored.Deleting && len(draft.GetFinalizers()) == 0 {
		return wrote, err
	}
	reported, err := r.report(ctx, draft, claims, reads)
	return wrote || reported, err
}

func (r *reporter) count(stored *cluster.Object) (int, error) {
	if stored.Deleting {
		// Wait for the claims that chose before they could know of the deletion.
		r.index.binding.Lock()
		defer r.index.binding.Unlock()
	}
	return r.index.count(stored.Key)
}

func (r *reporter) removeFinalizer(ctx context.Context, draft *cluster.Draft) error {
	if r.loop.Share().Partial() {
		if used, err := r.inUse(ctx, draft.Stored.Key); used || err != nil {
			return cmp.Or(err, cluster.ErrStale)
		}
	}
	draft.SetFinalizer(class.Finalizer, false)
	return nil
}

func (r *reporter) report(ctx context.Context, draft *cluster.Draft, claims int, reads *loop.Reads) (bool, error) {
	fields := map[string]any{"claims": int64(claims)}
	problem := r.examine(ctx, draft.Object, fields, reads)
	ready := object.Available()
	switch {
	case errors.Is(problem, cluster.ErrLoading):
		return false, problem
	case draft.Stored.Deleting:
		ready = object.Unready(object.ReasonDeleting, fmt.Sprintf("It takes no new claims, "+
			"and goes once those that are bound through it (%d) are deleted or switch class", claims))
	case problem != nil:
		ready = object.Unready(reasonUnusable, problem.Error())
	}
	subject := status.Unstructured(r.loop.Objects, draft.Unstructured, fields)
	reporter := status.Reporter{Clock: r.loop.Clock()}
	result, err := reporter.Report(ctx, subject, status.Outcome{}, status.Update{Condition: ready})
	return result.Wrote, err
}

// examine says why a new claim could not use the class, and puts the target of a
// claim class in its status.
func (r *reporter) examine(ctx context.Context, obj, fields map[string]any, reads *loop.Reads) error {
	namespace := object.KeyOf(obj).Namespace
	if namespace == "" {
		return r.examineComposite(class.CompositeFrom(obj), reads)
	}
	offer, err := r.index.Offer(ctx, namespace)
	if err != nil {
		return err
	}
	c := class.ClaimFrom(obj)
	target, err := offer.Target(c)
	if err != nil {
		if c.Target != "" {
			fields["compositeClass"] = c.Target
		}
		return err
	}
	fields["compositeClass"] = target.Name
	if target.Description != "" {
		fields["description"] = target.Description
	}
	return errors.Wrapf(r.examineComposite(target, reads), "%s %q cannot be used",
		offer.XRD.CompositeClassGVK().Kind, target.Name)
}

func (r *reporter) examineComposite(c *class.Composite, reads *loop.Reads) error {
	if c.Invalid != nil {
		return c.Invalid
	}
	stored, _, err := reads.Get(cluster.Compositions(), types.NamespacedName{Name: c.Composition})
	if err != nil {
		return err
	}
	if stored == nil {
		return errors.Errorf("spec.compositionRef names Composition %q, which does not exist: create it, or name another",
			c.Composition)
	}
	def := r.index.claims.Definition()
	ref, _ := object.RefAt(stored.Decode().Object, "spec", "compositeTypeRef")
	is := v1.TypeReference{APIVersion: ref.APIVersion, Kind: ref.Kind}
	if err := xrd.CheckCompositeType(&def.Spec, v1.TypeReferenceTo(def.CompositeGVK()), is); err != nil {
		return fmt.Errorf("spec.compositionRef names Composition %q, which %w", c.Composition, err)
	}
	if enforced := def.Spec.EnforcedCompositionRef; enforced != nil && enforced.Name != c.Composition {
		return errors.Errorf("spec.compositionRef names %q, but the XRD enforces Composition %q: name that one",
			c.Composition, enforced.Name)
	}
	return nil
}
