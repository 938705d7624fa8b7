package command

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"

	"github.com/KimMachineGun/automemlimit/memlimit"
)

// limitPercent is the share of a container's memory that Go may use, as in the chart.
const limitPercent = 90

// followMemoryLimit gives Go, and so the budget of passes, the container's limit,
// unless GOMEMLIMIT has set one. A container without a limit is an error of the provider.
func followMemoryLimit(container memlimit.Provider) {
	if os.Getenv("GOMEMLIMIT") != "" {
		return
	}
	if limit, err := container(); err == nil {
		debug.SetMemoryLimit(int64(limit / 100 * limitPercent)) //nolint:gosec // A cgroup's limit is an int64.
	}
}

// Go lets the heap double between collections. That collects a small heap far too
// often, and makes a large one, which is mostly cache, cost twice its size. The
// engine's heap may grow by leastHeadroom, or by leastGrowth percent if that is more.
const (
	leastHeadroom = 12 << 20
	leastGrowth   = 25
	mostGrowth    = 300
)

// paceGC sets the collector's pace after each cycle, unless GOGC has set it.
func paceGC() {
	if os.Getenv("GOGC") != "" {
		return
	}
	held := []metrics.Sample{
		{Name: "/gc/heap/live:bytes"}, {Name: "/gc/scan/stack:bytes"}, {Name: "/gc/scan/globals:bytes"},
	}
	metrics.Read(held)
	debug.SetGCPercent(growth(held[0].Value.Uint64() + held[1].Value.Uint64() + held[2].Value.Uint64()))
	runtime.AddCleanup(new([32]byte), func(struct{}) { paceGC() }, struct{}{})
}

func growth(held uint64) int {
	return int(min(max(100*leastHeadroom/max(held, 1), leastGrowth), mostGrowth))
}
