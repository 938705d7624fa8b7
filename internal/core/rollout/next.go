package rollout

import (
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "github.com/tenon-dev/tenon/apis/apiextensions/v1"
	"github.com/tenon-dev/tenon/internal/core/health"
	"github.com/tenon-dev/tenon/internal/core/requeue"
	"github.com/tenon-dev/tenon/internal/core/text"
)

// maxCause bounds what a message quotes of a composite's.
const maxCause = 1000

// An Input is what a rollout's next step is decided on.
type Input struct {
	Status v1.RolloutStatus
	// Fleet holds the composites that follow the revision, but for those that are
	// paused or being deleted.
	Fleet []*Member
	// Paused is the number of paused composites that would follow it.
	Paused int
	// Invalid says why the revision cannot be compiled.
	Invalid string
	// Started is when the engine began to watch. Failures from before then have yet to show.
	Started, Now time.Time
}

// A Step is what to do next. The status is saved before anything is moved.
type Step struct {
	Status v1.RolloutStatus
	// Move holds the composites that now get the revision.
	Move []*Member
	// After, if positive, is when time alone changes something.
	After time.Duration
}

// Begin returns the status of a rollout that has yet to take its first step.
func Begin(revision, stable string) v1.RolloutStatus {
	if revision == stable {
		return v1.RolloutStatus{Phase: v1.RolloutComplete, Revision: revision, StableRevision: stable}
	}
	return v1.RolloutStatus{Phase: v1.RolloutProgressing, Revision: revision, StableRevision: stable, Wave: 1}
}

// Resume returns the status with which a failed rollout is tried again: a halted
// one from its wave, and one that was rolled back from the start.
func Resume(was *v1.RolloutStatus) v1.RolloutStatus {
	status := Begin(was.Revision, was.StableRevision)
	if !was.Reverts() {
		status.Wave, status.Message = was.Wave, was.Message
	}
	return status
}

// Next decides a rollout's next step.
func (p *Plan) Next(s Input) Step {
	step := Step{Status: s.Status}
	status := &step.Status
	if status.Phase == v1.RolloutComplete {
		return step
	}
	lagging := countMembers(status, s.Fleet)
	switch {
	case status.Reverts():
		if status.Updated == 0 {
			status.Phase = v1.RolloutRolledBack
		}
	case status.Phase == v1.RolloutHalted:
	case p.paused:
		hold(status, v1.RolloutPaused, "spec.rollout.paused is set")
	case len(p.Problems) > 0:
		hold(status, v1.RolloutPaused, p.Problems[0].String())
	default:
		p.advance(&step, s, lagging)
	}
	return step
}

// hold sets the phase, and clears the timers of the wave. They start afresh when the rollout goes on.
func hold(status *v1.RolloutStatus, phase v1.RolloutPhase, message string) {
	status.Phase, status.Message, status.WaveStartTime, status.SoakStartTime = phase, message, nil, nil
}

// countMembers counts the fleet, and returns the members that hold the rollout up, the
// unhealthy ones first.
func countMembers(status *v1.RolloutStatus, fleet []*Member) (lagging []*Member) {
	status.Composites, status.Updated, status.Ready = 0, 0, 0
	for _, m := range fleet {
		status.Composites++
		if m.Choice.Revision != status.Revision {
			continue
		}
		status.Updated++
		if m.Health == Healthy {
			status.Ready++
		} else if !m.UnhealthyBefore {
			lagging = append(lagging, m)
		}
	}
	slices.SortFunc(lagging, byName)
	slices.SortStableFunc(lagging, func(a, b *Member) int { return int(b.Health - a.Health) })
	return lagging
}

func (p *Plan) advance(step *Step, s Input, lagging []*Member) {
	status := &step.Status
	// The waves may have been edited since.
	status.Phase, status.Wave = v1.RolloutProgressing, max(1, min(status.Wave, int32(len(p.waves))))
	missing := p.waves[status.Wave-1].missing(s.Fleet, status.Revision)
	if len(missing) == 0 && untried(status) && s.Invalid == "" {
		// A resume keeps the message, so it answers for this one selector.
		if why := p.noCanary(status); why != status.Message {
			hold(status, v1.RolloutHalted, why)
			return
		}
	}
	unproved := s.unproved(status)
	switch {
	case status.SoakStartTime == nil:
	case status.Updated == 0 && len(missing) > 0:
		// Those that were soaking have left, and have proved nothing.
		status.WaveStartTime, status.SoakStartTime = nil, nil
	case unproved != "" && len(lagging) == 0:
		// One that was unhealthy before has relapsed. The wave's timeout goes on.
		status.SoakStartTime = nil
	}
	if status.SoakStartTime != nil {
		p.soakWave(step, s, lagging)
		return
	}
	if status.WaveStartTime == nil {
		status.WaveStartTime = &metav1.MicroTime{Time: s.Now}
	}
	if len(missing)+len(lagging) == 0 && s.Invalid == "" && unproved == "" {
		status.SoakStartTime = &metav1.MicroTime{Time: s.Now}
		p.soakWave(step, s, nil)
		return
	}

	waiting := "moving composites"
	switch {
	case s.Invalid != "":
		waiting, missing = "the revision is not valid: "+s.Invalid, nil
	case len(lagging) > 0:
		waiting = describe(lagging)
	case len(missing) == 0:
		waiting = unproved
	}
	if !requeue.At(&step.After, status.WaveStartTime.Add(p.timeout), s.Now) {
		p.fail(step, fmt.Sprintf("timed out after %s: %s", p.timeout, waiting))
		return
	}
	for _, m := range lagging {
		// A failure that would have ended a soak need not wait for the timeout.
		if p.soak > 0 && !m.FailingSince.IsZero() &&
			!requeue.At(&step.After, p.soakEnd(later(m.FailingSince, status.WaveStartTime.Time), s), s.Now) {
			p.fail(step, "failed: "+describe([]*Member{m}))
			return
		}
	}
	step.Move, status.Message = missing, p.about(status, waiting)
}

// unproved says why no composite shows that the revision works, if one should by now.
func (s Input) unproved(status *v1.RolloutStatus) string {
	switch {
	case status.Composites == 0 && s.Paused > 0:
		return "every composite that would get the revision is paused, so none can prove it: unpause one"
	case status.Updated == 0 || status.Ready > 0:
		return ""
	}
	updated := slices.DeleteFunc(slices.Clone(s.Fleet), func(m *Member) bool {
		return m.Choice.Revision != status.Revision
	})
	slices.SortFunc(updated, byName)
	return "no composite has proved the revision, as those that have it were unhealthy before: " + describe(updated)
}

// provedSince returns the earliest time since which a composite that has the revision
// has been healthy without a break, or the zero time if none is healthy.
func (s Input) provedSince(revision string) (since time.Time) {
	for _, m := range s.Fleet {
		if m.Choice.Revision == revision && m.Health == Healthy && (since.IsZero() || m.HealthySince.Before(since)) {
			since = m.HealthySince
		}
	}
	return since
}

// soakEnd returns when a soak is over. It adds the time that a failure in the last moment
// takes to show in the Healthy condition.
func (p *Plan) soakEnd(start time.Time, s Input) time.Time {
	if p.soak == 0 {
		return start
	}
	return later(start.Add(p.soak), s.Started).Add(health.Delay)
}

func (p *Plan) soakWave(step *Step, s Input, lagging []*Member) {
	status := &step.Status
	broken := slices.DeleteFunc(slices.Clone(lagging), func(m *Member) bool {
		return m.Health != Unhealthy || requeue.At(&step.After, m.GraceUntil, s.Now)
	})
	deadline := p.soakEnd(status.SoakStartTime.Time, s).Add(p.timeout)
	end := p.soakEnd(later(status.SoakStartTime.Time, s.provedSince(status.Revision)), s)
	switch {
	case len(broken) > 0:
		p.fail(step, "failed while soaking: "+describe(broken))
	case p.soak > 0 && end.After(deadline):
		p.fail(step, "timed out: no composite has stayed healthy for a whole soak")
	case status.Updated > 0 && requeue.At(&step.After, end, s.Now):
		status.Message = p.about(status, "soaking for "+p.soak.String())
	case len(lagging) > 0:
		// An edit of its own has yet to be reported on. That is no failure, unless it lasts.
		status.Message = p.about(status, describe(lagging))
		if !requeue.At(&step.After, deadline, s.Now) {
			p.fail(step, "timed out after soaking: "+describe(lagging))
		}
	default:
		p.nextWave(step, s)
	}
}

// untried reports whether there are composites to move, and none has gone first.
func untried(status *v1.RolloutStatus) bool { return status.Updated == 0 && status.Composites > 0 }

// noCanary describes a first wave that matches no composite. Only a selector can do that.
func (p *Plan) noCanary(status *v1.RolloutStatus) string {
	return p.about(status, fmt.Sprintf("no composite matches %q, so none has tried the revision. "+
		"Mend the wave or label a claim, and resume; or resume as it is, to go on without this wave",
		p.waves[status.Wave-1].selector))
}

// nextWave passes over the waves that have nothing to add to a tried revision.
func (p *Plan) nextWave(step *Step, s Input) {
	status := &step.Status
	status.WaveStartTime, status.SoakStartTime = nil, nil
	for int(status.Wave) < len(p.waves) {
		status.Wave++
		if untried(status) || len(p.waves[status.Wave-1].missing(s.Fleet, status.Revision)) > 0 {
			p.advance(step, s, nil)
			return
		}
	}
	status.Phase, status.StableRevision, status.Message = v1.RolloutComplete, status.Revision, ""
}

func (p *Plan) fail(step *Step, why string) {
	phase := v1.RolloutHalted
	if p.onFailure == v1.FailureRollback {
		phase = v1.RolloutRollingBack
	}
	hold(&step.Status, phase, fmt.Sprintf("Wave %d of %d %s", step.Status.Wave, len(p.waves), why))
	step.After = 0
}

func (p *Plan) about(status *v1.RolloutStatus, what string) string {
	return fmt.Sprintf("Wave %d of %d: %s", status.Wave, len(p.waves), what)
}

func describe(lagging []*Member) string {
	first := lagging[0]
	message := first.Ref.String() + " is not healthy"
	if len(lagging) > 1 {
		message = fmt.Sprintf("%s and %d more are not healthy", first.Ref, len(lagging)-1)
	}
	if first.Cause != "" {
		message += ": " + text.Truncate(first.Cause, maxCause, "")
	}
	return message
}
