package up

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/tenon-dev/tenon/internal/cli"
)

// asProgram makes the test binary act as tenon, which saves linking a second
// binary with an API server in it.
const asProgram = "TENON_TEST_AS_PROGRAM"

// patience guards against a hang; it is not a measure of speed.
const patience = 3 * time.Minute

func TestMain(m *testing.M) {
	if os.Getenv(asProgram) != "" {
		os.Exit(cli.Main(NewRootCommand()))
	}
	os.Exit(m.Run())
}

// A process is a run of tenon in a folder that is also its home.
type process struct {
	t       *testing.T
	cmd     *exec.Cmd
	outFile string
	exited  chan struct{}
}

func tenon(t *testing.T, home, stdin string, args ...string) *process {
	t.Helper()
	self, err := os.Executable()
	must(t, err)
	p := &process{
		t: t, cmd: exec.Command(self, args...), outFile: filepath.Join(t.TempDir(), "output"), exited: make(chan struct{}),
	}
	out, err := os.Create(p.outFile)
	must(t, err)
	p.cmd.Dir, p.cmd.Stdin, p.cmd.Stdout, p.cmd.Stderr = home, strings.NewReader(stdin), out, out
	p.cmd.Env = append(os.Environ(), asProgram+"=1", "HOME="+home, "KUBECONFIG="+filepath.Join(home, ".kube", "config"))
	must(t, p.cmd.Start())
	must(t, out.Close())
	go func() {
		defer close(p.exited)
		_ = p.cmd.Wait() // The exit code is read from ProcessState.
	}()
	t.Cleanup(func() {
		_ = p.cmd.Process.Kill()
		<-p.exited
	})
	return p
}

func (p *process) output() string {
	out, err := os.ReadFile(p.outFile)
	must(p.t, err)
	return string(out)
}

func (p *process) awaitOutput(want string) {
	p.t.Helper()
	timeout := time.After(patience)
	for running := true; !strings.Contains(p.output(), want); {
		if !running {
			p.t.Fatalf("no %q in the output:\n%s", want, p.output())
		}
		select {
		case <-p.exited:
			running = false
		case <-timeout:
			running = false
		case <-time.After(20 * time.Millisecond):
		}
	}
}

func (p *process) awaitExit(want int) {
	p.t.Helper()
	select {
	case <-p.exited:
	case <-time.After(patience):
		p.t.Fatalf("still running:\n%s", p.output())
	}
	if got := p.cmd.ProcessState.ExitCode(); got != want {
		p.t.Fatalf("exit code %d, want %d:\n%s", got, want, p.output())
	}
}

func (p *process) stop(signal os.Signal, wantCode int) {
	p.t.Helper()
	must(p.t, p.cmd.Process.Signal(signal))
	p.awaitExit(wantCode)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
