package docs

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"
)

// patience guards against a hang; it is not a measure of speed.
const patience = 10 * time.Minute

// A shell runs the commands of one page.
type shell struct {
	t     *testing.T
	dir   string
	env   []string
	stops []func()
}

// runningText returns what a command that keeps running prints once it is ready.
func runningText(command string) string {
	switch {
	case strings.HasPrefix(command, "make run"), strings.HasPrefix(command, "tenon up"):
		return "Press Ctrl-C to stop"
	case strings.HasPrefix(command, "tenon-controller"):
		return "Tenon is running"
	}
	return ""
}

func (s *shell) run(command string) {
	s.t.Helper()
	switch {
	case command == "stop":
		s.stops[len(s.stops)-1]()
	case runningText(command) != "":
		s.start(command)
	case strings.HasPrefix(command, "export "):
		name, _, _ := strings.Cut(strings.TrimPrefix(command, "export "), "=")
		s.env = append(s.env, name+"="+strings.TrimSpace(s.output(command+"\nprintenv "+name)))
	default:
		s.output(command)
	}
}

func (s *shell) command(script string) *exec.Cmd {
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir, cmd.Env = s.dir, s.env
	return cmd
}

func (s *shell) output(script string) string {
	s.t.Helper()
	out, err := s.command(script).CombinedOutput()
	if err != nil {
		s.t.Fatalf("$ %s\n%s%v", script, out, err)
	}
	s.t.Logf("$ %s\n%s", script, out)
	return string(out)
}

// start leaves a command running until the page ends, and then presses Ctrl-C.
func (s *shell) start(command string) {
	s.t.Helper()
	log, err := os.Create(filepath.Join(s.t.TempDir(), "output"))
	must(s.t, err)
	cmd := s.command("exec " + command)
	cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = log, log, &syscall.SysProcAttr{Setpgid: true}
	must(s.t, cmd.Start())
	must(s.t, log.Close())
	exited := make(chan struct{})
	go func() {
		defer close(exited)
		_ = cmd.Wait() // make exits with an error when it is interrupted.
	}()
	stop := sync.OnceFunc(func() {
		_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGINT) // It may have exited already.
		<-exited
	})
	s.stops = append(s.stops, stop)
	s.t.Cleanup(stop)

	for timeout, running := time.After(patience), true; ; {
		out, err := os.ReadFile(log.Name())
		must(s.t, err)
		if strings.Contains(string(out), runningText(command)) {
			s.t.Logf("$ %s\n%s", command, out)
			return
		}
		if !running {
			s.t.Fatalf("$ %s\n%sIt did not become ready", command, out)
		}
		select {
		case <-exited:
			running = false
		case <-timeout:
			running = false
		case <-time.After(100 * time.Millisecond):
		}
	}
}
