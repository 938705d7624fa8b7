package main

import (
	"bytes"
	"context"
	"os/exec"
	"syscall"
	"time"

	"github.com/pkg/errors"
	"github.com/prometheus/procfs"

	"github.com/tenon-dev/tenon/internal/controlplane"
)

// shownOutput is how much of a failed engine's output goes into the error.
const shownOutput = 4096

// A process is a running engine.
type process struct {
	// ctx ends when the process does.
	ctx    context.Context
	cancel context.CancelFunc

	cmd    *exec.Cmd
	output bytes.Buffer
	exited chan struct{}
}

func startProcess(ctx context.Context, path string, plane *controlplane.ControlPlane) (*process, error) {
	kubeconfig, err := plane.WriteKubeconfig()
	if err != nil {
		return nil, err
	}
	p := &process{exited: make(chan struct{})}
	p.ctx, p.cancel = context.WithCancel(ctx)
	p.cmd = exec.CommandContext(p.ctx, path, "--kubeconfig", kubeconfig, "--metrics-address", "off", "--health-address", "off")
	p.cmd.Stdout, p.cmd.Stderr = &p.output, &p.output
	p.cmd.Cancel = func() error { return p.cmd.Process.Signal(syscall.SIGTERM) }
	p.cmd.WaitDelay = 10 * time.Second
	if err := p.cmd.Start(); err != nil {
		p.cancel()
		return nil, errors.Wrap(err, "cannot start the engine")
	}
	go func() {
		defer close(p.exited)
		defer p.cancel()
		_ = p.cmd.Wait() // stop reports the state in which it ended.
	}()
	return p, nil
}

// stop ends the process. It returns the caller's failure, if there is one, with
// the engine's side of the story.
func (p *process) stop(failure error) error {
	p.cancel()
	<-p.exited
	if failure == nil {
		return nil
	}
	output := p.output.Bytes()
	return errors.Errorf("%v\nThe engine's output ends (%s):\n%s", failure, p.cmd.ProcessState, output[max(0, len(output)-shownOutput):])
}

// usage is known only on Linux, and only for an engine that was started here.
func (p *process) usage() (cpuSeconds, peakBytes float64, ok bool) {
	if p == nil {
		return 0, 0, false
	}
	proc, err := procfs.NewProc(p.cmd.Process.Pid)
	if err != nil {
		return 0, 0, false
	}
	stat, statErr := proc.Stat()
	status, statusErr := proc.NewStatus()
	return stat.CPUTime(), float64(status.VmHWM), statErr == nil && statusErr == nil
}
