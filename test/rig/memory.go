package rig

import (
	"github.com/pkg/errors"
	"github.com/prometheus/procfs"
)

// PeakMemory returns the most bytes that a running process has had resident. Only
// Linux tells.
func (p *Process) PeakMemory() (uint64, error) {
	if p.Exited() {
		return 0, p.failure("ended")
	}
	proc, err := procfs.NewProc(p.cmd.Process.Pid)
	if err != nil {
		return 0, errors.Wrap(err, "cannot find the process")
	}
	status, err := proc.NewStatus()
	return status.VmHWM, errors.Wrap(err, "cannot read the process's status")
}
