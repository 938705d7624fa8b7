package loop

import (
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/types"
)

func TestThrottle(t *testing.T) {
	var th throttle
	busy, other := types.NamespacedName{Name: "busy"}, types.NamespacedName{Name: "other"}
	now := time.Unix(1000, 0)
	expect := func(key types.NamespacedName, want time.Duration) {
		t.Helper()
		if got := max(th.delay(key, now), 0); got != want {
			t.Fatalf("%s waits %s, want %s", key, got, want)
		}
	}
	for range writeBurst {
		expect(busy, 0)
		th.charge(busy, now)
	}
	expect(busy, writeInterval)
	expect(other, 0)

	now = now.Add(time.Hour)
	th.charge(busy, now)
	expect(busy, 0)
	th.hold(busy, now.Add(time.Minute))
	expect(busy, time.Minute)
	th.forget(busy)
	expect(busy, 0)
}
