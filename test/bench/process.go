package main

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/pkg/errors"
	"github.com/prometheus/procfs"

	"github.com/tenon-dev/tenon/test/rig"
)

const stopGrace = 10 * time.Second

// processes runs an engine's commands, each in a process group of its own.
type processes struct {
	dir string
	env []string
	log *os.File
	// died is told of a process that ends by itself.
	died func(error)

	groups  []int
	cancel  context.CancelFunc
	running sync.WaitGroup
}

func newProcesses(dir, scratch, kubeconfig string, died func(error)) (*processes, error) {
	log, err := os.Create(filepath.Join(scratch, "engine.log"))
	// kubectl caches a server's kinds by its port, which an earlier step's server may have had.
	env := append(rig.Environ(), "KUBECONFIG="+kubeconfig, "KUBECACHEDIR="+filepath.Join(scratch, "kubectl"),
		"BENCH_DIR="+scratch)
	return &processes{dir: dir, env: env, log: log, died: died, cancel: func() {}}, err
}

func (p *processes) command(ctx context.Context, line string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, "sh", "-c", line)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = p.dir, p.env, p.log, p.log
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGTERM) }
	cmd.WaitDelay = stopGrace
	return cmd
}

func (p *processes) setUp(ctx context.Context, lines []string) error {
	for _, line := range lines {
		if err := p.command(ctx, line).Run(); err != nil {
			return errors.Wrapf(err, "cannot run %q", line)
		}
	}
	return nil
}

func (p *processes) start(ctx context.Context, lines []string) error {
	ctx, p.cancel = context.WithCancel(ctx)
	for _, line := range lines {
		cmd := p.command(ctx, line)
		if err := cmd.Start(); err != nil {
			return errors.Wrapf(err, "cannot start %q", line)
		}
		p.groups = append(p.groups, cmd.Process.Pid)
		p.running.Go(func() {
			_ = cmd.Wait() // Any end is a failure, unless it was asked for.
			// A shell may leave its children behind.
			_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL)
			if ctx.Err() == nil {
				p.died(errors.Errorf("%q ended (%s)", line, cmd.ProcessState))
			}
		})
	}
	return nil
}

func (p *processes) stop() {
	p.cancel()
	p.running.Wait()
	p.groups = nil
}

// close stops the processes. It returns the caller's failure, if there is one,
// with the end of the engine's output.
func (p *processes) close(failure error) error {
	p.stop()
	_ = p.log.Close()
	if failure == nil {
		return nil
	}
	return errors.Errorf("%v\nThe engine's output ends:\n%s", failure, rig.Tail(p.log.Name()))
}

// usage is what an engine's processes have used since they started.
type usage struct {
	cpuSeconds, peakBytes, residentBytes float64
	// known is false without Linux's /proc, or without processes to look at.
	known bool
}

// addedTo returns the memory that u has over an earlier usage. Growth that stays
// under an earlier peak counts too.
func (u usage) addedTo(before usage) float64 {
	return max(u.peakBytes-before.peakBytes, u.residentBytes-before.residentBytes)
}

// usageOf sums over the given processes, and the groups that they lead.
func usageOf(pids []int) usage {
	var u usage
	all, err := procfs.AllProcs()
	if err != nil {
		return u
	}
	for _, proc := range all {
		stat, err := proc.Stat()
		if err != nil || !slices.Contains(pids, stat.PID) && !slices.Contains(pids, stat.PGRP) {
			continue
		}
		if status, err := proc.NewStatus(); err == nil {
			u.cpuSeconds += stat.CPUTime()
			u.peakBytes += float64(status.VmHWM)
			u.residentBytes += float64(status.VmRSS)
			u.known = true
		}
	}
	return u
}
