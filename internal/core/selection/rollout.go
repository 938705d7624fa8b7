package selection

import (
	"slices"

	"k8s.io/apimachinery/pkg/labels"

	v1 "github.com/tenon-dev/tenon/apis/apiextensions/v1"
	"github.com/tenon-dev/tenon/internal/core/object"
)

// Follows reports whether a choice would take a revision if it were the latest.
func Follows(xrd *v1.CompositeResourceDefinition, c object.Choice, rev *v1.CompositionRevision) bool {
	selector, err := revisionSelector(&xrd.Spec, c)
	return c.UpdatePolicy != object.PolicyManual && err == nil && selector.Matches(labels.Set(rev.GetLabels()))
}

// staged returns the revision to use under spec.rollout, of those that match.
// Only the rollout controller moves a composite past the stable revision.
func staged(comp *v1.Composition, all, matching []v1.CompositionRevision, current string) (*v1.CompositionRevision, error) {
	var stable *v1.CompositionRevision
	status := comp.Status.Rollout
	if status != nil {
		stable = named(all, status.StableRevision)
	}
	latest := slices.MaxFunc(matching, byNumber)
	proven := func(r v1.CompositionRevision) bool { return stable != nil && r.Spec.Revision <= stable.Spec.Revision }
	switch kept := named(matching, current); {
	case proven(latest):
		return &latest, nil
	case kept != nil && (stable == nil || !status.Reverts()):
		return kept, nil
	case stable == nil:
		return nil, ErrPending
	}
	if matching = slices.DeleteFunc(matching, func(r v1.CompositionRevision) bool { return !proven(r) }); len(matching) > 0 {
		return Latest(matching), nil
	}
	// The selector asks for nothing but what is being rolled out.
	if kept := named(all, current); kept != nil && (proven(*kept) || !status.Reverts()) {
		return kept, nil
	}
	if status.Failed() && current == "" {
		return nil, errOnlyFailed(comp, &latest)
	}
	if status.Reverts() {
		return stable, nil
	}
	return &latest, nil
}
