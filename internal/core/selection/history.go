package selection

import (
	"context"
	"fmt"
	"slices"

	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/labels"

	v1 "github.com/tenon-dev/tenon/apis/apiextensions/v1"
	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/core/revision"
)

// Invalid reports whether a revision is marked as not having compiled since it became the latest.
func Invalid(rev *v1.CompositionRevision) bool { return rev.Annotations[v1.AnnotationInvalid] != "" }

// Failure returns Halted or RolledBack for a revision whose rollout failed, and
// otherwise "". The Composition's status is ahead of the revision's annotation.
func Failure(comp *v1.Composition, rev *v1.CompositionRevision) v1.RolloutPhase {
	switch s := comp.Status.Rollout; {
	case s == nil || s.Revision != rev.Name:
	case !s.Failed():
		return ""
	case s.Reverts():
		return v1.RolloutRolledBack
	case s.Updated > 0: // A halt before any composite has the revision says nothing against it.
		return v1.RolloutHalted
	}
	return v1.RolloutPhase(rev.Annotations[v1.AnnotationRolloutFailed])
}

// A History is a Composition with its revisions.
type History struct {
	Composition *v1.Composition
	Revisions   []v1.CompositionRevision
	// Compile, unless it is nil, gives a revision that is marked as invalid another
	// try, since a Function or a kind that it lacked may have come.
	Compile func(*v1.CompositionRevision) error
}

// Withheld reports whether a revision is kept from the composites that do not have it.
func (h History) Withheld(rev *v1.CompositionRevision) bool {
	return Failure(h.Composition, rev) != "" || Invalid(rev) && (h.Compile == nil || h.Compile(rev) != nil)
}

// Choose returns the revision, of those that match, for a composite that has the
// current one, or none. It passes over those that are withheld.
//
// It moves a composite to an older revision only for a rollback: the older one
// would delete what has been added since.
func (h History) Choose(matching []v1.CompositionRevision, current string) (*v1.CompositionRevision, error) {
	comp, kept := h.Composition, named(matching, current)
	if comp.Spec.Rollout != nil {
		offered := slices.DeleteFunc(slices.Clone(matching), func(r v1.CompositionRevision) bool { return h.Withheld(&r) })
		if len(offered) == 0 {
			offered = matching
		} else if kept != nil {
			offered = append(offered, *kept)
		}
		return staged(comp, h.Revisions, offered, current)
	}

	stays := func(rev *v1.CompositionRevision) bool {
		return rev != nil && Failure(comp, rev) != v1.RolloutRolledBack
	}
	if best := h.Newest(matching); best != nil {
		if stays(kept) && kept.Spec.Revision > best.Spec.Revision {
			return kept, nil
		}
		return best, nil
	}
	latest := Latest(matching)
	if Failure(comp, latest) == "" {
		return latest, nil // It fails with its own mistakes.
	}
	if has := named(h.Revisions, current); stays(has) {
		return has, nil
	}
	if best := h.Newest(h.Revisions); best != nil && current != "" {
		return best, nil
	}
	return nil, errOnlyFailed(comp, latest)
}

// Newest returns the highest of some revisions that is not withheld, or nil.
func (h History) Newest(revisions []v1.CompositionRevision) *v1.CompositionRevision {
	var best *v1.CompositionRevision
	for i := range revisions {
		if rev := &revisions[i]; (best == nil || revision.ByNumber(*rev, *best) > 0) && !h.Withheld(rev) {
			best = rev
		}
	}
	return best
}

// Failed returns the newest valid revision if its rollout failed, and otherwise nil.
func (h History) Failed() *v1.CompositionRevision {
	var newest *v1.CompositionRevision
	for i := range h.Revisions {
		rev := &h.Revisions[i]
		if (newest == nil || revision.ByNumber(*rev, *newest) > 0) && (!Invalid(rev) || Failure(h.Composition, rev) != "") {
			newest = rev
		}
	}
	if newest == nil || Failure(h.Composition, newest) == "" {
		return nil
	}
	return newest
}

// Explain says why a composite stays on a revision though a later one matches, or
// returns "". Waiting for a wave needs no explanation.
func (h History) Explain(matching []v1.CompositionRevision, inForce *v1.CompositionRevision) string {
	comp, latest := h.Composition, Latest(matching)
	if latest.Spec.Revision <= inForce.Spec.Revision {
		return ""
	}
	start := fmt.Sprintf("revision %s stays in force, as the latest edit of Composition %q", inForce.Name, comp.Name)
	if Invalid(latest) && h.Compile != nil {
		if err := h.Compile(latest); err != nil {
			return fmt.Sprintf("%s is not valid: %.500s", start, err.Error())
		}
	}
	if comp.Spec.Rollout == nil && Failure(comp, latest) != "" {
		return start + " is withheld: its rollout failed"
	}
	return ""
}

// Explain is History.Explain for the revision that Select returned. The choice must name its Composition.
func (s Selector) Explain(
	ctx context.Context, xrd *v1.CompositeResourceDefinition, c object.Choice, rev *v1.CompositionRevision,
) string {
	comp, _ := s.Composition(ctx, c.Composition)
	if c.UpdatePolicy == object.PolicyManual || comp == nil {
		return ""
	}
	// Select has just done both, and reported any failure.
	revisions, _ := s.Revisions(ctx, comp)
	matching, _ := Matching(&xrd.Spec, comp, c, revisions)
	if len(matching) == 0 {
		return ""
	}
	return s.history(comp, revisions).Explain(matching, rev)
}

func (s Selector) history(comp *v1.Composition, revisions []v1.CompositionRevision) History {
	return History{Composition: comp, Revisions: revisions, Compile: func(rev *v1.CompositionRevision) error {
		_, err := s.Program(rev)
		return err
	}}
}

func named(revisions []v1.CompositionRevision, name string) *v1.CompositionRevision {
	if i := slices.IndexFunc(revisions, func(r v1.CompositionRevision) bool { return r.Name == name }); i >= 0 {
		return &revisions[i]
	}
	return nil
}

func errOnlyFailed(comp *v1.Composition, rev *v1.CompositionRevision) error {
	return errors.Errorf("%s matches only revision %s, whose rollout failed: mend Composition %q, or change the selector",
		object.FieldRevisionSelector, rev.Name, comp.Name)
}

// Follows reports whether a choice would take a revision if it were the latest.
func Follows(xrd *v1.CompositeResourceDefinition, c object.Choice, rev *v1.CompositionRevision) bool {
	selector, err := revisionSelector(&xrd.Spec, c)
	return c.UpdatePolicy != object.PolicyManual && err == nil && selector.Matches(labels.Set(rev.GetLabels()))
}

// staged returns the revision to use under spec.rollout, of those that match.
// Only the rollout controller moves a composite past the stable revision.
func staged(
	comp *v1.Composition, all, matching []v1.CompositionRevision, current string,
) (*v1.CompositionRevision, error) {
	var stable *v1.CompositionRevision
	status := comp.Status.Rollout
	if status != nil {
		stable = named(all, status.StableRevision)
	}
	latest := slices.MaxFunc(matching, revision.ByNumber)
	proven := func(r v1.CompositionRevision) bool { return stable != nil && r.Spec.Revision <= stable.Spec.Revision }
	switch kept := named(matching, current); {
	case proven(latest):
		return &latest, nil
	case kept != nil && (stable == nil || !status.Reverts()):
		return kept, nil
	case stable == nil:
		return nil, ErrPending
	}
	matching = slices.DeleteFunc(matching, func(r v1.CompositionRevision) bool { return !proven(r) })
	if len(matching) > 0 {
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
