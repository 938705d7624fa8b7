// Package rolloutctl follows, pauses, resumes and undoes rollouts.
package rolloutctl

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/tenon-dev/tenon/apis/apiextensions/v1"
	"github.com/tenon-dev/tenon/internal/core/rollout"
	"github.com/tenon-dev/tenon/internal/core/selection"
)

// A Composition names one in a cluster.
type Composition struct {
	Name   string
	Client client.Client
}

// Pause sets spec.rollout.paused.
func (c *Composition) Pause(ctx context.Context) error {
	return c.edit(ctx, func(comp *v1.Composition) error {
		if comp.Spec.Rollout == nil {
			return c.notStaged()
		}
		return c.setPaused(ctx, comp, true)
	})
}

// Resume clears spec.rollout.paused, and retries a failed rollout. Without
// spec.rollout, that gives its revision to every composite at once.
func (c *Composition) Resume(ctx context.Context) error {
	return c.edit(ctx, func(comp *v1.Composition) error {
		if comp.Spec.Rollout == nil && !failed(comp) {
			return c.notStaged()
		}
		if comp.Spec.Rollout != nil {
			if err := c.setPaused(ctx, comp, false); err != nil || !failed(comp) {
				return err
			}
		}
		next := comp.DeepCopy()
		next.Status.Rollout = new(rollout.Resume(comp.Status.Rollout))
		return c.Client.Status().Patch(ctx, next, patchFrom(comp))
	})
}

func failed(comp *v1.Composition) bool {
	return comp.Status.Rollout != nil && comp.Status.Rollout.Failed()
}

// Undo gives the Composition the spec and labels of the revision with that
// number. Zero stands for the stable one or, if that is the latest, the one before.
func (c *Composition) Undo(ctx context.Context, number int64) error {
	return c.edit(ctx, func(comp *v1.Composition) error {
		revisions, err := c.revisions(ctx, comp)
		if err != nil {
			return err
		}
		rev, err := undoTarget(comp, revisions, number)
		if err != nil {
			return err
		}
		next := comp.DeepCopy()
		next.Spec, next.Labels = rev.Spec.CompositionSpec, rev.Labels
		next.Spec.Rollout, next.Spec.RevisionHistoryLimit = comp.Spec.Rollout, comp.Spec.RevisionHistoryLimit
		maps.DeleteFunc(next.Labels, func(key, _ string) bool {
			return key == v1.LabelCompositionName || key == v1.LabelCompositionHash
		})
		return c.Client.Patch(ctx, next, patchFrom(comp))
	})
}

func undoTarget(
	comp *v1.Composition, revisions []v1.CompositionRevision, number int64,
) (*v1.CompositionRevision, error) {
	for i := range slices.Backward(revisions) {
		rev, status := &revisions[i], comp.Status.Rollout
		switch {
		case number != 0:
			if rev.Spec.Revision == number {
				return rev, nil
			}
		case status != nil && status.Phase != v1.RolloutComplete:
			if rev.Name == status.StableRevision {
				return rev, nil
			}
		case selection.Invalid(rev) || selection.Failure(comp, rev) != "":
		case !equality.Semantic.DeepEqual(&rev.Spec.CompositionSpec, comp.Spec.Content()):
			return rev, nil
		}
	}
	return nil, errors.Errorf("Composition %q has no such revision to go back to: to see its revisions, run: "+
		"tenon rollout history %s", comp.Name, comp.Name)
}

// An Entry is one revision in a Composition's history.
type Entry struct {
	Number  int64
	Name    string
	Created time.Time
	// State is Stable, the phase of its rollout, Latest, Invalid, or empty.
	State string
}

// History returns the revisions, the oldest first.
func (c *Composition) History(ctx context.Context) ([]Entry, error) {
	comp, err := c.get(ctx)
	if err != nil {
		return nil, err
	}
	revisions, err := c.revisions(ctx, comp)
	states := map[string]string{comp.Status.CurrentRevision: "Latest"}
	if status := comp.Status.Rollout; status != nil {
		states[status.Revision] = string(status.Phase)
		states[status.StableRevision] = "Stable"
	}
	var entries []Entry
	for i := range revisions {
		rev := &revisions[i]
		state := cmp.Or(states[rev.Name], string(selection.Failure(comp, rev)))
		if selection.Invalid(rev) {
			state = "Invalid"
		}
		entries = append(entries, Entry{rev.Spec.Revision, rev.Name, rev.CreationTimestamp.Time, state})
	}
	return entries, err
}

func (c *Composition) revisions(ctx context.Context, comp *v1.Composition) ([]v1.CompositionRevision, error) {
	var list v1.CompositionRevisionList
	if err := c.Client.List(ctx, &list,
		client.MatchingLabels{v1.LabelCompositionName: v1.CompositionNameLabel(comp.Name)}); err != nil {
		return nil, errors.Wrap(err, "cannot list CompositionRevisions")
	}
	return rollout.OwnRevisions(comp, list.Items), nil
}

func (c *Composition) get(ctx context.Context) (*v1.Composition, error) {
	comp := &v1.Composition{}
	return comp, errors.Wrapf(c.Client.Get(ctx, client.ObjectKey{Name: c.Name}, comp), "cannot get Composition %q", c.Name)
}

// edit reads the Composition and calls change. It retries on a conflict, which the
// engine's status updates cause.
func (c *Composition) edit(ctx context.Context, change func(*v1.Composition) error) error {
	return retry.RetryOnConflict(retry.DefaultRetry, func() error {
		comp, err := c.get(ctx)
		if err != nil {
			return err
		}
		return change(comp)
	})
}

// setPaused leaves the result in comp.
func (c *Composition) setPaused(ctx context.Context, comp *v1.Composition, paused bool) error {
	patch := patchFrom(comp.DeepCopy())
	comp.Spec.Rollout.Paused = paused
	return c.Client.Patch(ctx, comp, patch)
}

func patchFrom(comp *v1.Composition) client.Patch {
	return client.MergeFromWithOptions(comp, client.MergeFromWithOptimisticLock{})
}

func (c *Composition) notStaged() error {
	return errors.Errorf("Composition %q has no spec.rollout, so its revisions reach every composite at once: "+
		"add one to stage them", c.Name)
}
