package command

import "testing"

func TestGrowth(t *testing.T) {
	for held, want := range map[uint64]int{0: 300, 4 << 20: 300, 12 << 20: 100, 24 << 20: 50, 1 << 30: 25} {
		if got := growth(held); got != want {
			t.Errorf("a heap of %d MiB may grow by %d%%, want %d%%", held>>20, got, want)
		}
	}
}
