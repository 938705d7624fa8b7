// Package rolloutctl follows and steers a rollout from outside the engine.
package rolloutctl

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/tenon-dev/tenon/apis/apiextensions/v1"
	"github.com/tenon-dev/tenon/internal/core/rollout"
)

// A Composition is one in a cluster.
type Composition struct {
	Name   string
	client client.Client
}

// Open makes no request.
func Open(cfg *rest.Config, name string) (*Composition, error) {
	scheme := runtime.NewScheme()
	if err := v1.AddToScheme(scheme); err != nil {
		return nil, err
	}
	c, err := client.New(cfg, client.Options{Scheme: scheme})
	return &Composition{Name: name, client: c}, errors.Wrap(err, "cannot create a client")
}

// Names returns those of all Compositions, as far as they can be listed.
func (c *Composition) Names(ctx context.Context) []string {
	var list v1.CompositionList
	_ = c.client.List(ctx, &list)
	var names []string
	for i := range list.Items {
		names = append(names, list.Items[i].Name)
	}
	return names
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

// Resume clears spec.rollout.paused, and has a failed rollout tried again. Without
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
		return c.client.Status().Patch(ctx, next, from(comp))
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
		rev, err := earlier(comp, revisions, number)
		if err != nil {
			return err
		}
		next := comp.DeepCopy()
		next.Spec, next.Labels = rev.Spec.CompositionSpec, rev.Labels
		next.Spec.Rollout, next.Spec.RevisionHistoryLimit = comp.Spec.Rollout, comp.Spec.RevisionHistoryLimit
		maps.DeleteFunc(next.Labels, func(key, _ string) bool { return key == v1.LabelCompositionName || key == v1.LabelCompositionHash })
		return c.client.Patch(ctx, next, from(comp))
	})
}

func earlier(comp *v1.Composition, revisions []v1.CompositionRevision, number int64) (*v1.CompositionRevision, error) {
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
		case rev.Annotations[v1.AnnotationInvalid] != "" || rev.Annotations[v1.AnnotationRolloutFailed] != "":
		case !equality.Semantic.DeepEqual(&rev.Spec.CompositionSpec, comp.Spec.Content()):
			return rev, nil
		}
	}
	return nil, errors.Errorf("Composition %q has no such revision to go back to: to see its revisions, run: tenon rollout history %s", comp.Name, comp.Name)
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
		state := cmp.Or(states[rev.Name], rev.Annotations[v1.AnnotationRolloutFailed])
		if rev.Annotations[v1.AnnotationInvalid] != "" {
			state = "Invalid"
		}
		entries = append(entries, Entry{rev.Spec.Revision, rev.Name, rev.CreationTimestamp.Time, state})
	}
	return entries, err
}

func (c *Composition) revisions(ctx context.Context, comp *v1.Composition) ([]v1.CompositionRevision, error) {
	var list v1.CompositionRevisionList
	if err := c.client.List(ctx, &list, client.MatchingLabels{v1.LabelCompositionName: v1.CompositionNameLabel(comp.Name)}); err != nil {
		return nil, errors.Wrap(err, "cannot list CompositionRevisions")
	}
	return rollout.OwnRevisions(comp, list.Items), nil
}

func (c *Composition) get(ctx context.Context) (*v1.Composition, error) {
	comp := &v1.Composition{}
	return comp, errors.Wrapf(c.client.Get(ctx, client.ObjectKey{Name: c.Name}, comp), "cannot get Composition %q", c.Name)
}

// edit starts over when the engine has reported progress meanwhile.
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
	patch := from(comp.DeepCopy())
	comp.Spec.Rollout.Paused = paused
	return c.client.Patch(ctx, comp, patch)
}

func from(comp *v1.Composition) client.Patch {
	return client.MergeFromWithOptions(comp, client.MergeFromWithOptimisticLock{})
}

func (c *Composition) notStaged() error {
	return errors.Errorf("Composition %q has no spec.rollout, so its revisions reach every composite at once: add one to stage them", c.Name)
}
