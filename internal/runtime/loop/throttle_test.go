package loop

import (
	"slices"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/types"
)

func TestThrottle(t *testing.T) {
	write, progress := Result{Wrote: true}, Result{Wrote: true, Progressed: true}
	times := func(n int, passes ...Result) []Result { return slices.Repeat(passes, n) }
	for name, c := range map[string]struct {
		passes []Result
		// want is the time that the passes, and one more, wait in all.
		want time.Duration
	}{
		"passes that write nothing":   {times(1000, Result{}), 0},
		"a burst":                     {times(writeBurst-1, write), 0},
		"a fight":                     {times(writeBurst+9, write), 10 * writeInterval},
		"a chain":                     {times(1000, progress), 0},
		"a chain with status reports": {times(1000, progress, write, write, write), 0},
		"a fight after a chain":       {append(times(1000, progress), times(writeBurst+9, write)...), 10 * writeInterval},
		"a hold":                      {times(1, Result{Hold: time.Minute}), time.Minute},
	} {
		var th throttle
		key, start := types.NamespacedName{Name: "busy"}, time.Unix(1000, 0)
		now := start
		for _, pass := range c.passes {
			th.charge(key, pass, now)
			now = now.Add(max(th.delay(key, now), 0))
		}
		if got := now.Sub(start); got != c.want {
			t.Errorf("%s: waited %s, want %s", name, got, c.want)
		}
		if wait := th.delay(types.NamespacedName{Name: "other"}, start); wait > 0 {
			t.Errorf("%s: another object waits %s", name, wait)
		}
		if th.forget(key); th.delay(key, start) > 0 {
			t.Errorf("%s: a new object of that name waits", name)
		}
	}
}
