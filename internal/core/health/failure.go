package health

import "time"

// A failureTimer tells a lasting or recurring failure from a transient one. Time with a failure adds to a sum,
// and time without one subtracts half as much. The failure is lasting from when the sum reaches Grace until it
// has been absent for Grace.
type failureTimer struct {
	sum time.Duration
	// failing is what was observed at the time seen.
	failing bool
	seen    time.Time
	lasting bool
}

// observe returns whether there is a lasting failure, and when that changes if nothing
// else does. reported says that it has been found lasting before, as by an earlier process.
func (t *failureTimer) observe(failing, reported bool, now time.Time) (lasting bool, changesAt time.Time) {
	switch elapsed := now.Sub(t.seen); {
	case t.seen.IsZero():
	case t.failing:
		t.sum = min(t.sum+elapsed, Grace)
	case t.lasting:
		t.sum -= elapsed
	default:
		t.sum -= elapsed / 2
	}
	if t.sum <= 0 {
		*t = failureTimer{}
	}
	if failing && (t.lasting || reported || t.sum == Grace) {
		t.lasting, t.sum = true, Grace
	}
	if failing || t.sum > 0 {
		t.failing, t.seen = failing, now
	}
	switch {
	case failing && !t.lasting:
		changesAt = now.Add(Grace - t.sum)
	case !failing && t.lasting:
		changesAt = now.Add(t.sum)
	}
	return t.lasting, changesAt
}
