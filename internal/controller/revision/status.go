package revision

import (
	"context"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	"github.com/pkg/errors"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"

	v1 "github.com/tenon-dev/tenon/apis/apiextensions/v1"
	"github.com/tenon-dev/tenon/internal/runtime/notice"
)

// certify repeats the Composition's verdict on its current revision.
func (r *reconciler) certify(ctx context.Context, rev *v1.CompositionRevision, verdict xpv2.Condition) error {
	verdict.Type = v1.TypeValidPipeline
	if verdict.Status == corev1.ConditionTrue {
		verdict.Reason = v1.ReasonValidPipeline
	}
	before := rev.Status.DeepCopy()
	notice.Set(&rev.Status.ConditionedStatus, verdict.WithObservedGeneration(rev.Generation))
	if equality.Semantic.DeepEqual(before, &rev.Status) {
		return nil
	}
	return r.statuses.Update(ctx, rev)
}

// report writes the Composition's status, and an event for each thing that is new in it.
func (r *reconciler) report(ctx context.Context, comp *v1.Composition, current string, verdict xpv2.Condition, p *problem) error {
	before := comp.Status.DeepCopy()
	synced := xpv2.ReconcileSuccess()
	if p != nil {
		synced = xpv2.ReconcileError(errors.New(p.message))
	} else {
		comp.Status.CurrentRevision = current
	}
	newVerdict := notice.Set(&comp.Status.ConditionedStatus, verdict.WithObservedGeneration(comp.Generation))
	newSync := notice.Set(&comp.Status.ConditionedStatus, synced.WithObservedGeneration(comp.Generation))
	if equality.Semantic.DeepEqual(before, &comp.Status) {
		return nil
	}
	if err := r.statuses.Update(ctx, comp); err != nil {
		return errors.Wrap(notice.IgnoreStale(err), "cannot update the Composition's status")
	}
	if newVerdict && verdict.Message != "" {
		r.events.Eventf(comp, nil, corev1.EventTypeWarning, "ValidateComposition", "Validate", "%s", notice.Note(verdict.Message))
	}
	if newSync && p != nil {
		r.events.Eventf(comp, nil, corev1.EventTypeWarning, "CreateRevision", "Record", "%s", notice.Note(p.message))
	}
	if before.CurrentRevision != comp.Status.CurrentRevision {
		r.events.Eventf(comp, nil, corev1.EventTypeNormal, "CreateRevision", "Record", "The current revision is %s", current)
	}
	return nil
}
