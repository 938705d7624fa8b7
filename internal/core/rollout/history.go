package rollout

import (
	"encoding/json"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/tenon-dev/tenon/apis/apiextensions/v1"
	"github.com/tenon-dev/tenon/internal/core/revision"
	"github.com/tenon-dev/tenon/internal/core/text"
)

// These annotations on revisions repeat what a Composition's status says of its rollout.
// Unlike the status, they survive a restore, and the Composition's deletion.
const (
	// AnnotationFrom is on a revision whose rollout is unfinished, and names the stable one.
	AnnotationFrom = "tenon.dev/rollout-from"
	// AnnotationStable is on the stable revision. It has the Composition's UID and, while a
	// rollout is unfinished, a digest of the spec that is rolled out. A restore may skip the
	// revision with that spec, since the engine creates it as soon as the Composition is there.
	AnnotationStable = "tenon.dev/stable-for"
)

// RestoreGrace is how long after a Composition the rest of its backup may be restored.
const RestoreGrace = time.Hour

// OwnRevisions returns the listed revisions that are in comp's history, oldest first. It
// reuses the slice.
func OwnRevisions(comp *v1.Composition, listed []v1.CompositionRevision) []v1.CompositionRevision {
	own := slices.DeleteFunc(listed, func(r v1.CompositionRevision) bool { return !revision.InHistory(&r, comp) })
	slices.SortFunc(own, revision.ByNumber)
	return own
}

// Annotations returns the values that AnnotationFrom and AnnotationStable should have on a revision.
func Annotations(comp *v1.Composition, revisions []v1.CompositionRevision, name string) (from, stable string) {
	s := comp.Status.Rollout
	if s == nil {
		return "", ""
	}
	unfinished := s.Phase != v1.RolloutComplete
	if s.Revision == name && unfinished {
		from = s.StableRevision
	}
	if s.StableRevision == name {
		stable = string(comp.UID)
		target := slices.IndexFunc(revisions, func(r v1.CompositionRevision) bool { return r.Name == s.Revision })
		if unfinished && target >= 0 {
			stable += " " + specDigest(&revisions[target])
		}
	}
	return from, stable
}

func specDigest(rev *v1.CompositionRevision) string {
	spec, _ := json.Marshal(&rev.Spec.CompositionSpec) // It was decoded from JSON.
	return text.Digest(spec, 8)
}

// InheritedStable returns the revision that was the stable one before the Composition was
// restored or created again, unless the Composition's status has taken that over. Otherwise it returns nil.
func InheritedStable(comp *v1.Composition, revisions []v1.CompositionRevision) *v1.CompositionRevision {
	var newest *v1.CompositionRevision
	status := comp.Status.Rollout
	for i := range revisions {
		rev := &revisions[i]
		uid, _, _ := strings.Cut(rev.Annotations[AnnotationStable], " ")
		late := rev.CreationTimestamp.Sub(comp.CreationTimestamp.Time)
		restored := uid != string(comp.UID) && late >= 0 && late < RestoreGrace
		if uid != "" && (status == nil || restored) && (newest == nil || rev.Spec.Revision > newest.Spec.Revision) {
			newest = rev
		}
	}
	if newest != nil && status != nil && status.StableRevision == newest.Name {
		return nil
	}
	return newest
}

// Interrupted reports whether the rollout from an inherited stable revision to the latest one
// may have begun before, and so may have failed. Otherwise the latest revision is a new edit.
func Interrupted(comp *v1.Composition, stable, latest *v1.CompositionRevision) bool {
	_, target, _ := strings.Cut(stable.Annotations[AnnotationStable], " ")
	digest := specDigest(latest)
	// With a status, the stable revision came late, and the latest has been taken for stable meanwhile.
	overtaken := comp.Status.Rollout != nil && digest != specDigest(stable)
	return stable.Name != latest.Name && (overtaken || target == digest ||
		latest.Annotations[AnnotationFrom] != "" || latest.Annotations[v1.AnnotationRolloutFailed] != "")
}

// Halt returns the status of an interrupted rollout. It waits for a person, since its
// composites may be yet to be restored.
func Halt(stable, latest *v1.CompositionRevision) v1.RolloutStatus {
	status := Begin(latest.Name, stable.Name)
	status.Phase = v1.RolloutHalted
	if latest.Annotations[v1.AnnotationRolloutFailed] == string(v1.RolloutRolledBack) {
		status.Phase = v1.RolloutRollingBack
	}
	status.Message = "The Composition was restored or created again with this rollout unfinished: resume or undo it"
	return status
}

// Arriving reports whether one of a Composition's own revisions has yet to be adopted, or to
// become the stable one again. Until then, their numbers and the status would mislead a composite.
func Arriving(comp *v1.Composition, own []v1.CompositionRevision) bool {
	return slices.ContainsFunc(own, func(r v1.CompositionRevision) bool { return !metav1.IsControlledBy(&r, comp) }) ||
		comp.Spec.Rollout != nil && InheritedStable(comp, own) != nil
}

// Needed returns the names of the revisions of a deleted Composition that must stay, given the
// names that claims and composites have. While any is in use, so is the record of a failed or
// unfinished rollout.
func Needed(revisions []v1.CompositionRevision, named func(revision string) bool) []string {
	var used, records []string
	for i := range revisions {
		rev := &revisions[i]
		if named(rev.Name) {
			used = append(used, rev.Name)
		}
		if from := rev.Annotations[AnnotationFrom]; from != "" {
			records = append(records, rev.Name, from)
		} else if rev.Annotations[v1.AnnotationRolloutFailed] != "" {
			records = append(records, rev.Name)
		}
	}
	if len(used) == 0 {
		return nil
	}
	return append(used, records...)
}
