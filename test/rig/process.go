package rig

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/pkg/errors"
	"github.com/prometheus/procfs"

	"github.com/tenon-dev/tenon/internal/controlplane/subprocess"
)

const (
	// stopTimeout is a pod's default grace period.
	stopTimeout = 30 * time.Second

	// shownOutput is how much of a process's output goes into an error.
	shownOutput = 6000
)

// crash matches what Go prints for a race or a panic, even a recovered one.
var crash = regexp.MustCompile(`(?m)WARNING: DATA RACE|^panic: |^fatal error: |Observed a panic`)

// Environ returns the environment for a child, which keeps Go's default runtime
// settings. The tests may themselves run in a pod, whose cluster is not the child's.
func Environ() []string {
	return slices.DeleteFunc(os.Environ(), func(setting string) bool {
		name, _, _ := strings.Cut(setting, "=")
		return slices.Contains([]string{"GOGC", "GOMEMLIMIT", "GOMAXPROCS", "GODEBUG", "KUBERNETES_SERVICE_HOST"}, name)
	})
}

// Tail returns as much of the end of a log as suits an error's message.
func Tail(log string) []byte {
	out, _ := os.ReadFile(log) // The error that it is for matters more.
	return out[max(0, len(out)-shownOutput):]
}

// A Process is a child whose output goes to a file.
type Process struct {
	// Started is from just before the start.
	Started time.Time

	cmd  *exec.Cmd
	log  string
	done <-chan struct{}
	// told is set once the process has been told to end.
	told atomic.Bool
}

// logOf names the log of a program's nth process.
func logOf(dir string, n int) string { return filepath.Join(dir, fmt.Sprintf("%03d.log", n)) }

// Start runs a program. On Linux it dies with this process, however that ends.
func Start(log, path string, args ...string) (*Process, error) {
	return startWith(Environ(), log, path, args...)
}

func startWith(env []string, log, path string, args ...string) (*Process, error) {
	out, err := os.Create(log)
	if err != nil {
		return nil, errors.Wrap(err, "cannot create a log")
	}
	defer out.Close() //nolint:errcheck // Only the child writes to it.
	p := &Process{Started: time.Now(), cmd: exec.Command(path, args...), log: log}
	p.cmd.Stdout, p.cmd.Stderr, p.cmd.Env = out, out, env
	p.done, err = subprocess.Start(p.cmd)
	return p, errors.Wrapf(err, "cannot start %s", path)
}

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

func (p *Process) tell(signal syscall.Signal) {
	if p.cmd.Process.Signal(signal) == nil { // It fails only if the process has ended.
		p.told.Store(true)
	}
}

// quit reports whether the process has ended without being told to.
func (p *Process) quit() bool { return p.Exited() && !p.told.Load() }

// Kill sends SIGKILL, and waits for the end.
func (p *Process) Kill() {
	p.tell(syscall.SIGKILL)
	<-p.done
}

// Stop sends SIGTERM, and waits for the end. It is an error if the process then
// has to be killed.
func (p *Process) Stop() error {
	p.tell(syscall.SIGTERM)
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

// PeakMemory returns the most bytes that a running process has had resident. Only Linux tells.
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

func (p *Process) output() []byte {
	out, _ := os.ReadFile(p.log) // Start created it.
	return out
}

func (p *Process) failure(what string) error {
	return errors.Errorf("%s %s (%s). Its output ends:\n%s", p.cmd.Path, what, p.cmd.ProcessState, Tail(p.log))
}
