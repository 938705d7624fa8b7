package command

import (
	"os"
	"runtime/debug"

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
