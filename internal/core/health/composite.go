package health

import (
	"cmp"
	"slices"
	"time"

	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/core/requeue"
)

// The headings of a verdict's message, which goes on to list resources.
const (
	HeadingFailing = "Failing resources: "
	HeadingWaiting = "Waiting for resources: "
)

// A Composite holds what one pass has observed of a composite and its resources.
type Composite struct {
	Generation int64
	// Was is the stored Healthy condition. Synced and Ready are the conditions that this pass will write.
	Was, Synced, Ready object.Condition
	Resources          []Resource
	// Summarize turns one or more findings into a message for the claim's author.
	Summarize func(heading string, findings []Finding) string
}

// findings sorts a composite's resources by what is wrong with them. One can both
// fail and be waited for.
type findings struct {
	// failing resources are reported as such by their own controllers. The failure may be transient.
	failing []Finding
	// unhealthy resources are nested claims and composites. Their verdicts already include the grace period.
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
		// If a step has declared the composite ready, its unready resources are not waited for.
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

// A Monitor evaluates the health of one composite over successive passes. It remembers only how long a state
// has lasted, so losing it can delay a verdict but never change one. The zero value is ready to use.
type Monitor struct {
	failure failureTimer
	// pendingSince is when a healthy composite's resource was first seen to be pending.
	pendingSince time.Time
	// respondBy is when providers have had enough time to reject the last write.
	respondBy time.Time
	// messageChangedAt is when a failure's message last changed.
	messageChangedAt time.Time
	// degraded remembers a Degraded verdict while a reconcile error takes its place.
	degraded bool
}

// Idle reports whether the Monitor has nothing to remember.
func (m *Monitor) Idle() bool { return *m == Monitor{} }

// Evaluate returns the composite's verdict and, if time alone can change it, when to judge again.
func (m *Monitor) Evaluate(c Composite, now time.Time) (verdict object.Condition, after time.Duration) {
	if c.Synced.Status != object.True {
		*m = Monitor{degraded: m.degraded || c.Was.Reason == ReasonDegraded}
		return Unsynced(c.Synced.Message).At(c.Generation), 0
	}
	j := evaluation{Monitor: m, Composite: c, findings: c.findings(), now: now}
	j.edited = j.written || c.Was.ObservedGeneration != c.Generation
	verdict = j.decide().At(c.Generation)
	m.degraded = false
	if verdict.Status != object.False {
		m.messageChangedAt = time.Time{}
	}
	if verdict.Status != object.True || len(j.waiting) == 0 {
		m.pendingSince = time.Time{}
	}
	return verdict, j.after
}

// An evaluation holds the state of one evaluation by a Monitor.
type evaluation struct {
	*Monitor
	Composite
	findings
	now time.Time
	// edited says that a spec in the tree has changed since the last verdict.
	edited bool
	after  time.Duration
}

func (j *evaluation) decide() object.Condition {
	wasFailing := j.Was.Status == object.False && j.Was.Reason == ReasonResourceFailing
	if j.edited && len(j.failing) == 0 {
		j.failure = failureTimer{}
	}
	lasting, changesAt := j.failure.observe(len(j.failing) > 0, wasFailing, j.now)
	requeue.At(&j.after, changesAt, j.now)
	unanswered := j.awaitsResponse()

	failed := j.unhealthy
	if lasting {
		failed = slices.Concat(j.failing, j.unhealthy)
	}
	switch {
	case len(failed) > 0:
		return j.throttleMessage(unhealthy(failed[0].Reason, j.Summarize(HeadingFailing, failed)))
	case lasting && wasFailing:
		return j.Was // A provider that keeps trying can be synced between two failures.
	case j.Ready.Status != object.True:
		return j.unready()
	case j.Was.Status == object.True && !j.edited && j.withinGrace():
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

func (j *evaluation) awaitsResponse() bool {
	if slices.ContainsFunc(j.Resources, func(r Resource) bool { return r.Written && reportsNoGeneration(r.Object) }) {
		j.respondBy = j.now.Add(responseTime)
	}
	if !requeue.At(&j.after, j.respondBy, j.now) {
		j.respondBy = time.Time{}
	}
	return !j.respondBy.IsZero()
}

// withinGrace reports whether the resources have been pending too briefly to change a healthy verdict. For
// example, a provider that fills in a field of the spec lags one generation behind for a moment.
func (j *evaluation) withinGrace() bool {
	if len(j.waiting) == 0 {
		return true
	}
	// A nested composite's verdict already includes the grace period.
	if slices.ContainsFunc(j.waiting, func(f Finding) bool { return f.Composes }) {
		return false
	}
	j.pendingSince = cmp.Or(j.pendingSince, j.now)
	return requeue.At(&j.after, j.pendingSince.Add(Grace), j.now)
}

// unready returns the verdict for an unready composite: Degraded if it was healthy and nothing was edited, and
// otherwise Progressing.
func (j *evaluation) unready() object.Condition {
	verdict := j.progressing()
	wasHealthy := j.degraded || j.Was.Reason == ReasonDegraded || j.Was.Status == object.True && !j.edited
	// A nested composite may have had an edit of its own Composition.
	nestedEdit := len(j.waiting) > 0 && !slices.ContainsFunc(j.waiting, func(f Finding) bool {
		return !f.Composes || f.Reason == ReasonDegraded
	})
	if !wasHealthy || nestedEdit {
		return verdict
	}
	verdict.Reason = ReasonDegraded
	since := j.now
	if j.Was.Reason == ReasonDegraded {
		since = j.Was.Since()
	}
	if j.Was.Status == object.False || !requeue.At(&j.after, since.Add(degradedAfter), j.now) {
		verdict.Status = object.False
	}
	return verdict
}

func (j *evaluation) progressing() object.Condition {
	if len(j.waiting) == 0 {
		return unknown(ReasonProgressing, j.Ready.Message)
	}
	verdict := unknown(ReasonProgressing, j.Summarize(HeadingWaiting, j.waiting))
	if len(j.failing) == 0 && !slices.ContainsFunc(j.waiting, func(f Finding) bool { return f.Reason != ReasonPending }) {
		verdict.Reason = ReasonPending
	}
	for _, reason := range []string{ReasonNoController, object.ReasonPaused} {
		if slices.ContainsFunc(j.waiting, func(f Finding) bool { return f.Reason == reason }) {
			verdict.Reason = reason
		}
	}
	return verdict
}

// throttleMessage limits how often a failure's message changes. A provider's message often holds the ID of its
// latest request, and each change costs a write.
func (j *evaluation) throttleMessage(verdict object.Condition) object.Condition {
	if verdict.Equivalent(j.Was) {
		return verdict
	}
	if j.Was.Status == object.False && j.Was.Reason == verdict.Reason && !j.edited && len(j.unhealthy) == 0 &&
		requeue.At(&j.after, j.messageChangedAt.Add(Grace), j.now) {
		return j.Was
	}
	j.messageChangedAt = j.now
	return verdict
}
