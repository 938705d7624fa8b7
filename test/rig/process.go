package rig

import (
	"os"
	"os/exec"
	"regexp"
	"runtime"
	"syscall"
	"time"

	"github.com/pkg/errors"
)

const (
	// stopTimeout is a pod's default grace period.
	stopTimeout = 30 * time.Second

	// shownOutput is how much of a process's output goes into an error.
	shownOutput = 6000
)

// crash matches what Go prints for a race or a panic, even a recovered one.
var crash = regexp.MustCompile(`(?m)WARNING: DATA RACE|^panic: |^fatal error: |Observed a panic`)

// A Process is a child whose output goes to a file.
type Process struct {
	cmd  *exec.Cmd
	log  string
	done chan struct{}
}

// Start runs a program. On Linux it dies with this process, however that ends.
func Start(log, path string, args ...string) (*Process, error) {
	out, err := os.Create(log)
	if err != nil {
		return nil, errors.Wrap(err, "cannot create a log")
	}
	defer out.Close() //nolint:errcheck // Only the child writes to it.
	p := &Process{cmd: exec.Command(path, args...), log: log, done: make(chan struct{})}
	p.cmd.Stdout, p.cmd.Stderr = out, out
	// The tests may themselves run in a pod, whose cluster is not the child's.
	p.cmd.Env = append(os.Environ(), "KUBERNETES_SERVICE_HOST=")
	p.cmd.SysProcAttr = dieWithParent()

	started := make(chan error)
	go func() {
		defer close(p.done)
		// To the kernel the parent is this thread, so it has to last.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		err := p.cmd.Start()
		started <- err
		if err == nil {
			_ = p.cmd.Wait() // ProcessState has the outcome.
		}
	}()
	if err := <-started; err != nil {
		return nil, errors.Wrapf(err, "cannot start %s", path)
	}
	return p, nil
}

// Pid returns the process's ID.
func (p *Process) Pid() int { return p.cmd.Process.Pid }

// Done is closed once the process has ended.
func (p *Process) Done() <-chan struct{} { return p.done }

// Exited reports whether the process has ended.
func (p *Process) Exited() bool {
	select {
	case <-p.done:
		return true
	default:
		return false
	}
}

// Kill sends SIGKILL, and waits for the end.
func (p *Process) Kill() {
	_ = p.cmd.Process.Kill() // It fails only if the process has ended.
	<-p.done
}

// Stop sends SIGTERM, and waits for the end. It is an error if the process then
// has to be killed.
func (p *Process) Stop() error {
	_ = p.cmd.Process.Signal(syscall.SIGTERM) // It fails only if the process has ended.
	select {
	case <-p.done:
		return nil
	case <-time.After(stopTimeout):
		p.Kill()
		return p.failure("did not stop after SIGTERM")
	}
}

// Crash returns the first race or panic that the process has reported.
func (p *Process) Crash() error {
	out := p.output()
	at := crash.FindIndex(out)
	if at == nil {
		return nil
	}
	return errors.Errorf("%s reports:\n%s", p.log, out[at[0]:min(len(out), at[0]+shownOutput)])
}

func (p *Process) output() []byte {
	out, _ := os.ReadFile(p.log) // Start created it.
	return out
}

func (p *Process) failure(what string) error {
	out := p.output()
	return errors.Errorf("%s %s (%s). Its output ends:\n%s", p.cmd.Path, what, p.cmd.ProcessState, out[max(0, len(out)-shownOutput):])
}
