package command

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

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
