package cache

import (
	"testing"
	"time"
)

func TestPrecedenceLeavesHalfOfTheTime(t *testing.T) {
	var p Precedence
	now, paused := time.Now(), 0
	if p.Remaining(now) > 0 {
		t.Error("work is paused before any change")
	}
	const steps = 1000
	for range steps {
		p.Begin(now)
		if p.Remaining(now) > 0 {
			paused++
		}
		now = now.Add(precedenceTime / 10)
	}
	if paused != steps/2 {
		t.Errorf("under steady changes, work was paused in %d of %d steps", paused, steps)
	}
}
