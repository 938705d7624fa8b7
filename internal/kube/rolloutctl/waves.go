package rolloutctl

import (
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	v1 "github.com/tenon-dev/tenon/apis/apiextensions/v1"
	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/core/rollout"
	"github.com/tenon-dev/tenon/internal/core/selection"
)

// A WaveState is how far one wave has come.
type WaveState string

// The states of a wave.
const (
	WaveWaiting  WaveState = "Waiting"
	WaveUpdating WaveState = "Updating"
	WaveSoaking  WaveState = "Soaking"
	WavePaused   WaveState = "Paused"
	WaveDone     WaveState = "Done"
	WaveFailed   WaveState = "Failed"
	// WaveReverted is for one that was done before a later one failed and rolled it back.
	WaveReverted WaveState = "Rolled back"
)

// A Wave is one wave of a rollout as it now stands.
type Wave struct {
	Number  int
	Rule    string
	State   WaveState
	Members []Member
	// Updated counts the members that have the revision, and Ready those of them that are healthy.
	Updated, Ready int
}

// A Member is a composite of a wave.
type Member struct {
	*rollout.Member
	// For is its claim, or itself if it has none.
	For     object.Ref
	Updated bool
}

// Waves divides the composites of a Composition's kind among the waves of its rollout. It also counts those of the
// Composition that the rollout leaves alone, as they are pinned or paused. revisions are the Composition's own.
func Waves(
	comp *v1.Composition, def *v1.CompositeResourceDefinition, revisions []v1.CompositionRevision,
	composites []*unstructured.Unstructured, now time.Time,
) (waves []Wave, exempt int) {
	status := comp.Status.Rollout
	byName := map[string]*v1.CompositionRevision{}
	for i := range revisions {
		byName[revisions[i].Name] = &revisions[i]
	}
	if comp.Spec.Rollout == nil || status == nil || byName[status.Revision] == nil {
		return nil, 0
	}
	var fleet []*rollout.Member
	owners := map[*rollout.Member]object.Ref{}
	for _, u := range composites {
		xr := object.AsComposite(u.Object)
		m := rollout.MemberOf(xr).At(now)
		has, stable := byName[m.Choice.Revision], byName[status.StableRevision]
		if m.Deleting || m.Choice.Composition != comp.Name || has == nil {
			continue
		}
		if m.Paused || !selection.Follows(def, m.Choice, byName[status.Revision]) {
			exempt++
			continue
		}
		m.Ahead = stable != nil && has.Spec.Revision > stable.Spec.Revision
		fleet, owners[m] = append(fleet, m), m.Ref
		if claim, claimed := xr.ClaimRef(); claimed {
			owners[m] = claim
		}
	}
	for i, share := range rollout.NewPlan(comp.Spec.Rollout).Shares(fleet, status.Revision) {
		w := Wave{Number: i + 1, Rule: share.Rule, State: StateOfWave(status, i+1)}
		for _, m := range share.Members {
			updated := m.Choice.Revision == status.Revision
			w.Members = append(w.Members, Member{m, owners[m], updated})
			if updated {
				w.Updated++
			}
			if updated && m.Health == rollout.Healthy {
				w.Ready++
			}
		}
		waves = append(waves, w)
	}
	return waves, exempt
}

// StateOfWave takes the number of a wave, counted from 1.
func StateOfWave(s *v1.RolloutStatus, number int) WaveState {
	switch current := int(s.Wave); {
	case s.Phase == v1.RolloutComplete:
		return WaveDone
	case number > current:
		return WaveWaiting
	case number < current && s.Reverts():
		return WaveReverted
	case number < current:
		return WaveDone
	case s.Failed():
		return WaveFailed
	case s.Phase == v1.RolloutPaused:
		return WavePaused
	case s.SoakStartTime != nil:
		return WaveSoaking
	}
	return WaveUpdating
}
