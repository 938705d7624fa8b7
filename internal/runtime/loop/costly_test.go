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
