package rolloutctl

import (
	"cmp"
	"context"
	"time"

	"github.com/pkg/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/tenon-dev/tenon/apis/apiextensions/v1"
	"github.com/tenon-dev/tenon/internal/core/rollout"
	"github.com/tenon-dev/tenon/internal/core/selection"
)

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
	revisions, err := c.Revisions(ctx, comp)
	return HistoryOf(comp, revisions), err
}

// HistoryOf returns an entry for each of a Composition's revisions.
func HistoryOf(comp *v1.Composition, revisions []v1.CompositionRevision) []Entry {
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
	return entries
}

// Revisions returns the Composition's own, the oldest first.
func (c *Composition) Revisions(ctx context.Context, comp *v1.Composition) ([]v1.CompositionRevision, error) {
	var list v1.CompositionRevisionList
	err := c.Client.List(ctx, &list, client.MatchingLabels{v1.LabelCompositionName: v1.CompositionNameLabel(comp.Name)})
	return rollout.OwnRevisions(comp, list.Items), errors.Wrap(err, "cannot list CompositionRevisions")
}
