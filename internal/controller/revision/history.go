package revision

import (
	"cmp"
	"context"
	"slices"
	"time"

	extv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/tenon-dev/tenon/apis/apiextensions/v1"
	"github.com/tenon-dev/tenon/internal/core/cluster"
	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/core/revision"
	"github.com/tenon-dev/tenon/internal/core/selection"
	"github.com/tenon-dev/tenon/internal/core/xrd"
	"github.com/tenon-dev/tenon/internal/runtime/status"
)

const (
	cachePoll    = 2 * time.Millisecond
	cacheTimeout = 2 * time.Second
)

// record makes sure that the Composition's highest revision holds it as it is
// now. It returns that revision's name, and the Valid condition.
func (r *reconciler) record(ctx context.Context, comp *v1.Composition) (string, object.Condition, error) {
	want := snapshot(comp)
	before, err := r.history(ctx, comp)
	if err != nil {
		return "", r.validate(ctx, comp, want), status.RequestFailed("cannot list CompositionRevisions", err)
	}
	if same := equivalent(before, want); same != nil {
		want.Name, want.ResourceVersion = same.Name, same.ResourceVersion
		want.Labels[v1.LabelCompositionHash] = same.Labels[v1.LabelCompositionHash]
		want.Annotations = labels.Merge(same.Annotations, want.Annotations)
	}
	revision.MarkReturn(want, before.Revisions)
	valid := r.validate(ctx, comp, want)
	markWithheld(want, before, valid.Status == object.True)
	err = r.write(ctx, before, want, valid)
	return want.Name, withRevisionInForce(valid, before, want), err
}

// history returns the revisions that the Composition has, or is to adopt. Those for another version
// of its kind count if they can still render it.
func (r *reconciler) history(ctx context.Context, comp *v1.Composition) (selection.History, error) {
	var revs v1.CompositionRevisionList
	labelled := client.MatchingLabels{v1.LabelCompositionName: v1.CompositionNameLabel(comp.Name)}
	err := r.client.List(ctx, &revs, labelled)
	def := cmp.Or(r.definitionOf(ctx, comp), &v1.CompositeResourceDefinition{})
	own := slices.DeleteFunc(revs.Items, func(rev v1.CompositionRevision) bool {
		renders := xrd.CheckCompositeType(&def.Spec, comp.Spec.CompositeTypeRef, rev.Spec.CompositeTypeRef) == nil
		return !metav1.IsControlledBy(&rev, comp) && (!renders || !revision.Adoptable(&rev, comp))
	})
	return selection.History{Composition: comp, Revisions: own}, err
}

// write makes want the highest of the Composition's revisions, and then adopts the others.
// Composites wait for that, so none of them takes a restored revision for the latest.
func (r *reconciler) write(
	ctx context.Context, h selection.History, want *v1.CompositionRevision, valid object.Condition,
) error {
	crd := &extv1.CustomResourceDefinition{}
	if err := r.client.Get(ctx, client.ObjectKey{Name: revision.CRDName}, crd, client.UnsafeDisableDeepCopy); err != nil {
		return status.RequestFailed("cannot read CRD "+revision.CRDName, err)
	}
	owned := func(rev *v1.CompositionRevision) *v1.CompositionRevision {
		return revision.Owned(rev, h.Composition, crd.UID)
	}
	others := slices.DeleteFunc(slices.Clone(h.Revisions),
		func(rev v1.CompositionRevision) bool { return rev.Name == want.Name })
	want.Spec.Revision = 1
	if len(others) > 0 {
		want.Spec.Revision += selection.Latest(others).Spec.Revision
	}

	rev := &v1.CompositionRevision{}
	err := r.client.Get(ctx, client.ObjectKeyFromObject(want), rev)
	switch {
	case apierrors.IsNotFound(err):
		rev = owned(want)
		rev.ResourceVersion = ""
		if err = r.client.Create(ctx, rev); err == nil {
			r.awaitCache(ctx, rev)
		}
	case err != nil:
	case want.ResourceVersion != "" && want.ResourceVersion != rev.ResourceVersion:
		err = cluster.ErrStale // Its annotations have changed since it was listed.
	case !holds(rev, h.Composition, want):
		return status.Terminalf(object.ReasonError,
			"CompositionRevision %s already exists and is not this Composition's; "+
				"delete it, or change any label of the Composition", want.Name)
	default:
		err = r.update(ctx, rev, promoted(owned(rev), want))
	}
	if err == nil {
		err = r.copyValidity(ctx, rev, valid)
	}
	if err != nil {
		return status.RequestFailed("cannot write CompositionRevision "+want.Name, err)
	}
	for i := range others {
		if err := r.update(ctx, &others[i], owned(&others[i])); client.IgnoreNotFound(err) != nil {
			return status.RequestFailed("cannot adopt CompositionRevision "+others[i].Name, err)
		}
	}
	return nil
}

// copyValidity repeats the Composition's Valid condition on its current revision.
func (r *reconciler) copyValidity(ctx context.Context, rev *v1.CompositionRevision, valid object.Condition) error {
	valid.Type = string(v1.TypeValidPipeline)
	if valid.Status == object.True {
		valid.Reason = string(v1.ReasonValidPipeline)
	}
	subject := r.statuses.Typed(rev, &rev.Status.ConditionedStatus, false)
	subject.LacksSynced = true
	_, err := r.Report(ctx, subject, status.Outcome{}, status.Update{Condition: valid})
	return err
}

// equivalent returns the highest revision that holds the Composition as it is,
// under whatever name, or nil.
func equivalent(h selection.History, want *v1.CompositionRevision) *v1.CompositionRevision {
	own := slices.Clone(h.Revisions)
	slices.SortFunc(own, func(a, b v1.CompositionRevision) int { return revision.ByNumber(b, a) })
	for i := range own {
		content := want.Annotations[revision.AnnotationContent]
		if own[i].Name == want.Name || standsFor(&own[i], h.Composition, content, i == 0) {
			return &own[i]
		}
	}
	return nil
}

// holds reports whether rev was made from this content, by this Composition or
// by an earlier one of the same name.
func holds(rev *v1.CompositionRevision, comp *v1.Composition, want *v1.CompositionRevision) bool {
	if metav1.IsControlledBy(rev, comp) {
		return true
	}
	return revision.Adoptable(rev, comp) &&
		rev.Labels[v1.LabelCompositionName] == want.Labels[v1.LabelCompositionName] &&
		rev.Labels[v1.LabelCompositionHash] == want.Labels[v1.LabelCompositionHash]
}

// promoted returns rev as the highest revision, with any edit of its spec
// undone. Its other labels are left alone: people move them to promote it
// between channels.
func promoted(rev, want *v1.CompositionRevision) *v1.CompositionRevision {
	next := rev.DeepCopy()
	next.Labels = labels.Merge(rev.Labels, labels.Set{
		v1.LabelCompositionName: want.Labels[v1.LabelCompositionName],
		v1.LabelCompositionHash: want.Labels[v1.LabelCompositionHash],
	})
	delete(next.Annotations, v1.AnnotationInvalid)
	delete(next.Annotations, v1.AnnotationRolloutFailed)
	delete(next.Annotations, v1.AnnotationReturned)
	next.Annotations = labels.Merge(next.Annotations, want.Annotations)
	if !revision.SameContent(&rev.Spec.CompositionSpec, &want.Spec.CompositionSpec) {
		next.Spec.CompositionSpec = want.Spec.CompositionSpec
	}
	next.Spec.Revision = max(rev.Spec.Revision, want.Spec.Revision)
	return next
}

// update writes next if it differs from rev, and leaves the result in rev. A
// patch spares the fields that a taken-over CRD has and Tenon's types have not.
func (r *reconciler) update(ctx context.Context, rev, next *v1.CompositionRevision) error {
	if equality.Semantic.DeepEqual(rev, next) {
		return nil
	}
	patch := client.MergeFromWithOptions(rev, client.MergeFromWithOptimisticLock{})
	if err := r.client.Patch(ctx, next, patch); err != nil {
		return err
	}
	*rev = *next
	r.awaitCache(ctx, rev)
	return nil
}

// awaitCache waits for the cache to show a revision's number and controller, or else the next
// pass could give the number out again, or a rollout could begin without the revision.
// Should the wait run out, the revision's event starts a pass that breaks the tie.
func (r *reconciler) awaitCache(ctx context.Context, rev *v1.CompositionRevision) {
	_ = wait.PollUntilContextTimeout(ctx, cachePoll, cacheTimeout, true, func(ctx context.Context) (bool, error) {
		cached := &v1.CompositionRevision{}
		found := r.client.Get(ctx, client.ObjectKeyFromObject(rev), cached) == nil
		return found && cached.UID == rev.UID && cached.Generation >= rev.Generation &&
			equality.Semantic.DeepEqual(metav1.GetControllerOfNoCopy(cached), metav1.GetControllerOfNoCopy(rev)), nil
	})
}
