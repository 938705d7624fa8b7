// Package rolloutctl follows, pauses, resumes and undoes rollouts.
package rolloutctl

import (
	"context"
	"maps"
	"slices"

	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/tenon-dev/tenon/apis/apiextensions/v1"
	pkgv1 "github.com/tenon-dev/tenon/apis/pkg/v1"
	"github.com/tenon-dev/tenon/internal/core/rollout"
	"github.com/tenon-dev/tenon/internal/core/selection"
)

// A Composition names one in a cluster.
type Composition struct {
	Name   string
	Client client.Client
	// Generation, unless it is zero, is the one that the user has seen. An edit of any other is refused.
	Generation int64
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
		revisions, err := c.Revisions(ctx, comp)
		if err != nil {
			return err
		}
		rev, err := UndoTarget(comp, revisions, number)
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

// UndoTarget returns the revision that Undo would go back to, or why it would refuse.
func UndoTarget(comp *v1.Composition, all []v1.CompositionRevision, number int64) (*v1.CompositionRevision, error) {
	is := func(kind string) func(metav1.OwnerReference) bool {
		return func(owner metav1.OwnerReference) bool { return owner.Kind == kind }
	}
	if i := slices.IndexFunc(comp.OwnerReferences, is(pkgv1.ConfigurationGVK.Kind)); i >= 0 &&
		slices.ContainsFunc(comp.OwnerReferences, is(pkgv1.ConfigurationRevisionGVK.Kind)) {
		return nil, errors.Errorf("Composition %q belongs to Configuration %s, which would revert the edit: "+
			"set that one's spec.package to the earlier version", comp.Name, comp.OwnerReferences[i].Name)
	}
	for i := range slices.Backward(all) {
		rev, status := &all[i], comp.Status.Rollout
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
		if c.Generation != 0 && c.Generation != comp.Generation {
			return errors.Errorf("Composition %q has been edited since it was shown: look at it again", c.Name)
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
