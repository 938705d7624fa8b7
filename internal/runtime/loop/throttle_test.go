package loop

import (
	"context"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/types"

	"github.com/tenon-dev/tenon/internal/core/budget"
	"github.com/tenon-dev/tenon/internal/core/cluster"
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

func TestAPassWaitsForMemoryWithoutItsWorker(t *testing.T) {
	const wanted = 10 << 20
	b, key := budget.New(96<<20), types.NamespacedName{Name: "a"}
	holder, first := b.Open(), b.Open()
	if err := holder.Hold(30 << 20); err != nil {
		t.Fatal(err)
	}
	var s memoryWaits
	if err := first.Charge(wanted); !cluster.IsTransient(err) || !s.note(key, first) {
		t.Fatalf("the first pass would be reported: %v", err)
	}

	worker := &slot{all: make(chan struct{}, 1)}
	worker.all <- struct{}{}
	go func() {
		worker.all <- struct{}{} // Another pass gets the only slot, and ends.
		holder.Close()
		<-worker.all
	}()
	second := b.Open()
	err := s.await(context.WithValue(t.Context(), slotKey{}, worker), second, key)
	if err != nil || second.Charge(wanted) != nil || s.note(key, second) {
		t.Errorf("the second pass has no room: %v", err)
	}
}

func TestCostlyPassesThatChangeNothingAreRepeatedRarely(t *testing.T) {
	got := []time.Duration{
		minRequeue(false, false, time.Millisecond), minRequeue(false, true, time.Minute),
		minRequeue(false, false, 2*time.Second), minRequeue(false, false, time.Minute), minRequeue(true, true, 0),
	}
	if diff := cmp.Diff([]time.Duration{0, 0, time.Minute, longestRequeue, longestRequeue}, got); diff != "" {
		t.Error(diff)
	}
}
