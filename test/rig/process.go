package rig

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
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

// runtimeSettings would take a child off its defaults if it inherited them.
var runtimeSettings = []string{"GOGC", "GOMEMLIMIT", "GOMAXPROCS", "GODEBUG"}

// A Process is a child whose output goes to a file.
type Process struct {
	cmd  *exec.Cmd
	log  string
	done chan struct{}
	// told is set once the process has been told to end.
	told atomic.Bool
}

// logOf names the log of a program's nth process.
func logOf(dir string, n int) string { return filepath.Join(dir, fmt.Sprintf("%03d.log", n)) }

// Start runs a program. On Linux it dies with this process, however that ends.
func Start(log, path string, args ...string) (*Process, error) {
	out, err := os.Create(log)
	if err != nil {
		return nil, errors.Wrap(err, "cannot create a log")
	}
	defer out.Close() //nolint:errcheck // Only the child writes to it.
	p := &Process{cmd: exec.Command(path, args...), log: log, done: make(chan struct{})}
	p.cmd.Stdout, p.cmd.Stderr = out, out
	p.cmd.Env = slices.DeleteFunc(os.Environ(), func(setting string) bool {
		name, _, _ := strings.Cut(setting, "=")
		return slices.Contains(runtimeSettings, name)
	})
	// The tests may themselves run in a pod, whose cluster is not the child's.
	p.cmd.Env = append(p.cmd.Env, "KUBERNETES_SERVICE_HOST=")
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

func (p *Process) output() []byte {
	out, _ := os.ReadFile(p.log) // Start created it.
	return out
}

func (p *Process) failure(what string) error {
	out := p.output()
	return errors.Errorf("%s %s (%s). Its output ends:\n%s", p.cmd.Path, what, p.cmd.ProcessState, out[max(0, len(out)-shownOutput):])
}
