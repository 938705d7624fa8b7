package command

import (
	"math"
	"runtime/debug"
	"testing"

	"github.com/KimMachineGun/automemlimit/memlimit"

	"github.com/tenon-dev/tenon/internal/core/budget"
)

func TestTheBudgetFollowsTheContainersLimit(t *testing.T) {
	defer debug.SetMemoryLimit(debug.SetMemoryLimit(-1))
	unlimited := func() (uint64, error) { return 0, memlimit.ErrNoLimit }
	for name, tc := range map[string]struct {
		variable  string
		container memlimit.Provider
		want      int64
	}{
		"a limit":        {"", memlimit.Limit(2_000_000_000), 1_800_000_000},
		"no limit":       {"", unlimited, budget.DefaultLimit},
		"GOMEMLIMIT=off": {"off", memlimit.Limit(2_000_000_000), budget.DefaultLimit},
	} {
		t.Setenv("GOMEMLIMIT", tc.variable)
		debug.SetMemoryLimit(math.MaxInt64)
		followMemoryLimit(tc.container)
		if got := budget.ProcessLimit(); got != tc.want {
			t.Errorf("%s: got %d, want %d", name, got, tc.want)
		}
	}
}

func TestGrowth(t *testing.T) {
	for held, want := range map[uint64]int{0: 300, 4 << 20: 300, 12 << 20: 100, 24 << 20: 50, 1 << 30: 25} {
		if got := growth(held); got != want {
			t.Errorf("a heap of %d MiB may grow by %d%%, want %d%%", held>>20, got, want)
		}
	}
}
