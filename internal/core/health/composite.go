package health

import (
	"cmp"
	"slices"
	"time"

	"github.com/tenon-dev/tenon/internal/core/object"
)

// The headings of a verdict's message, which goes on to list resources.
const (
	HeadingFailing = "Failing resources: "
	HeadingWaiting = "Waiting for resources: "
)

// A Composite is what one pass has seen of a composite.
type Composite struct {
	Generation int64
	// Was is the verdict that it has. Synced and Ready are those that it is about to get.
	Was, Synced, Ready object.Condition
	Resources          []Resource
	// Summarize words findings, of which there is at least one, for the claim's author.
	Summarize func(heading string, findings []Finding) string
}

// findings sorts a composite's resources by what is wrong with them. One can both
// fail and be waited for.
type findings struct {
	// failing are reported by their own controllers, and may be passing.
	failing []Finding
	// unhealthy are claims and composites, whose verdicts have had their grace.
	unhealthy []Finding
	waiting   []Finding
	written   bool
}

func (c *Composite) findings() (f findings) {
	for i := range c.Resources {
		r := &c.Resources[i]
		f.written = f.written || r.Written
		if message := r.failure(); message != "" {
			f.failing = append(f.failing, Finding{r, ReasonResourceFailing, message})
		}
		if r.Composes {
			if verdict := Of(r.Object); verdict.Status == object.False {
				f.unhealthy = append(f.unhealthy, Finding{r, verdict.Reason, verdict.Message})
			}
		}
		// A step that declares the composite ready has decided what is not worth waiting for.
		if c.Ready.Status == object.True && r.Unready {
			accepted := *r
			accepted.Unready, r = false, &accepted
		}
		if reason, message := r.pending(); reason != "" {
			f.waiting = append(f.waiting, Finding{r, reason, message})
		}
	}
	return f
}

// A Monitor judges one composite, pass after pass. It remembers only how long a state
// has lasted, so losing it delays a verdict and never changes one. The zero value is ready.
type Monitor struct {
	failure failureTimer
	// laggingSince is when a healthy composite's resource was first seen to be pending.
	laggingSince time.Time
	// respondBy is when providers have had the time to refuse the last write.
	respondBy time.Time
	// wordedAt is when a failure's message last changed.
	wordedAt time.Time
	// degraded keeps that verdict in mind while a failure of the engine's own work hides it.
	degraded bool
}

// Idle reports whether the Monitor has nothing to remember.
func (m *Monitor) Idle() bool { return *m == Monitor{} }

// Judge returns the composite's verdict and, if time alone can change it, when to judge again.
func (m *Monitor) Judge(c Composite, now time.Time) (verdict object.Condition, after time.Duration) {
	if c.Synced.Status != object.True {
		*m = Monitor{degraded: m.degraded || c.Was.Reason == ReasonDegraded}
		return Unsynced(c.Synced.Message).At(c.Generation), 0
	}
	j := judgement{Monitor: m, Composite: c, findings: c.findings(), now: now}
	j.edited = j.written || c.Was.ObservedGeneration != c.Generation
	verdict = j.decide().At(c.Generation)
	m.degraded = false
	if verdict.Status != object.False {
		m.wordedAt = time.Time{}
	}
	if verdict.Status != object.True || len(j.waiting) == 0 {
		m.laggingSince = time.Time{}
	}
	return verdict, j.after
}

// A judgement is one call of Judge.
type judgement struct {
	*Monitor
	Composite
	findings
	now time.Time
	// edited says that the last verdict was about other specs than the tree now has.
	edited bool
	after  time.Duration
}

func (j *judgement) decide() object.Condition {
	wasFailing := j.Was.Status == object.False && j.Was.Reason == ReasonResourceFailing
	if j.edited && len(j.failing) == 0 {
		j.failure = failureTimer{}
	}
	lasting, changesAt := j.failure.observe(len(j.failing) > 0, wasFailing, j.now)
	j.until(changesAt)
	unanswered := j.awaitsResponse()

	failed := j.unhealthy
	if lasting {
		failed = slices.Concat(j.failing, j.unhealthy)
	}
	switch {
	case len(failed) > 0:
		return j.reworded(unhealthy(failed[0].Reason, j.Summarize(HeadingFailing, failed)))
	case lasting && wasFailing:
		return j.Was // A provider that keeps trying can be synced between two failures.
	case j.Ready.Status != object.True:
		return j.unready()
	case j.Was.Status == object.True && !j.edited && j.mayBeBlip():
		return j.Was
	case len(j.waiting) > 0:
		return j.progressing()
	case len(j.failing) > 0:
		return unknown(ReasonProgressing, j.Summarize(HeadingWaiting, j.failing))
	case unanswered:
		return unknown(ReasonProgressing, "Waiting to see whether the providers accept the edit")
	}
	return healthy()
}

// until reports whether a time is yet to come, and if so asks to be called then.
func (j *judgement) until(t time.Time) bool {
	left := t.Sub(j.now)
	if left > 0 {
		j.after = min(cmp.Or(j.after, left), left)
	}
	return left > 0
}

func (j *judgement) awaitsResponse() bool {
	if slices.ContainsFunc(j.Resources, func(r Resource) bool { return r.Written && reportsNoGeneration(r.Object) }) {
		j.respondBy = j.now.Add(responseTime)
	}
	if !j.until(j.respondBy) {
		j.respondBy = time.Time{}
	}
	return !j.respondBy.IsZero()
}

// mayBeBlip reports whether what is waited for is too recent to be worth a write. A
// provider that fills in a field of the spec, for one, is then behind for a moment.
func (j *judgement) mayBeBlip() bool {
	if len(j.waiting) == 0 {
		return true
	}
	// A nested verdict has had its grace.
	if slices.ContainsFunc(j.waiting, func(f Finding) bool { return f.Composes }) {
		return false
	}
	j.laggingSince = cmp.Or(j.laggingSince, j.now)
	return j.until(j.laggingSince.Add(Grace))
}

// unready tells a tree that has lost its readiness from one that is on its way there.
func (j *judgement) unready() object.Condition {
	verdict := j.progressing()
	wasHealthy := j.degraded || j.Was.Reason == ReasonDegraded || j.Was.Status == object.True && !j.edited
	// A nested composite may have had an edit of its own Composition.
	nestedEdit := len(j.waiting) > 0 && !slices.ContainsFunc(j.waiting, func(f Finding) bool { return !f.Composes || f.Reason == ReasonDegraded })
	if !wasHealthy || nestedEdit {
		return verdict
	}
	verdict.Reason = ReasonDegraded
	since := j.now
	if j.Was.Reason == ReasonDegraded {
		since = j.Was.Since()
	}
	if j.Was.Status == object.False || !j.until(since.Add(degradedAfter)) {
		verdict.Status = object.False
	}
	return verdict
}

func (j *judgement) progressing() object.Condition {
	if len(j.waiting) == 0 {
		return unknown(ReasonProgressing, j.Ready.Message)
	}
	verdict := unknown(ReasonProgressing, j.Summarize(HeadingWaiting, j.waiting))
	for _, reason := range []string{ReasonNoController, object.ReasonPaused} {
		if slices.ContainsFunc(j.waiting, func(f Finding) bool { return f.Reason == reason }) {
			verdict.Reason = reason
		}
	}
	return verdict
}

// reworded paces the changes of a failure's message. A provider's often has the ID of
// its latest request.
func (j *judgement) reworded(verdict object.Condition) object.Condition {
	if verdict.Says(j.Was) {
		return verdict
	}
	if j.Was.Status == object.False && j.Was.Reason == verdict.Reason && !j.edited && len(j.unhealthy) == 0 && j.until(j.wordedAt.Add(Grace)) {
		return j.Was
	}
	j.wordedAt = j.now
	return verdict
}
