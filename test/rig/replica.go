package rig

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"sync"

	"github.com/pkg/errors"
	"k8s.io/client-go/rest"

	"github.com/tenon-dev/tenon/internal/admin/chart"
)

// healthAddress finds the port that the system chose for a replica's probes.
var healthAddress = regexp.MustCompile(`health probe.*?(127\.0\.0\.1:[1-9]\d*)\D`)

// The controller logs these once it has started, and as it gives up leading.
var (
	running   = regexp.MustCompile(`(Tenon|The role manager) is running`)
	lostLease = regexp.MustCompile(`leader election lost`)
)

// A Replica is like a pod of tenon-controller: it keeps its own proxy and its
// arguments while its process is started again and again.
type Replica struct {
	*Proxy
	path, dir string
	args      []string

	mu   sync.Mutex
	runs []*Process
}

// StartReplica starts the controller at path, with its files in dir. It acts as
// the user of cfg.
func StartReplica(path, dir string, cfg *rest.Config, args ...string) (*Replica, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, errors.Wrap(err, "cannot create the replica's directory")
	}
	proxy, err := NewProxy(cfg)
	if err != nil {
		return nil, err
	}
	kubeconfig := filepath.Join(dir, "kubeconfig")
	r := &Replica{
		Proxy: proxy, path: path, dir: dir,
		args: slices.Concat(args, []string{"--kubeconfig", kubeconfig, "--health-address", "127.0.0.1:0"}),
	}
	if err = proxy.WriteKubeconfig(kubeconfig, chart.DefaultNamespace); err == nil {
		err = r.Restart()
	}
	if err != nil {
		proxy.Close()
		return nil, err
	}
	return r, nil
}

func (r *Replica) String() string { return filepath.Base(r.dir) }

// Process returns the replica's latest process.
func (r *Replica) Process() *Process {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.runs[len(r.runs)-1]
}

// Restart starts a new process, having killed the last if it still runs.
func (r *Replica) Restart() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if n := len(r.runs); n > 0 {
		r.runs[n-1].Kill()
	}
	p, err := Start(logOf(r.dir, len(r.runs)), r.path, r.args...)
	if err == nil {
		r.runs = append(r.runs, p)
	}
	return err
}

// AwaitReady returns once the replica passes its readiness probe.
func (r *Replica) AwaitReady(ctx context.Context) error {
	return Await(ctx, r.String()+" to be ready", func(ctx context.Context) (bool, error) {
		p := r.Process()
		if p.Exited() {
			return false, p.failure("ended")
		}
		return r.Ready(ctx), nil
	})
}

// Ready reports whether the replica has said that it runs, and passes its readiness probe.
func (r *Replica) Ready(ctx context.Context) bool {
	p := r.Process()
	out := p.output()
	address := healthAddress.FindSubmatch(out)
	if address == nil || !running.Match(out) || p.Exited() {
		return false
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, fmt.Sprintf("http://%s/readyz", address[1]), nil)
	if err != nil {
		return false
	}
	reply, err := http.DefaultClient.Do(req)
	if err != nil {
		return false
	}
	defer reply.Body.Close() //nolint:errcheck // Nothing is read.
	return reply.StatusCode == http.StatusOK
}

// Close kills the replica. It returns the first race, panic or needless end of
// any of its processes.
func (r *Replica) Close() error {
	r.Process().Kill()
	r.Proxy.Close()
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, p := range r.runs {
		if err := p.Crash(); err != nil {
			return err
		}
		if p.quit() && !hadReasonToExit(p) {
			return p.failure("ended by itself")
		}
	}
	return nil
}

// hadReasonToExit reports whether a process that quit had one of the two reasons that
// faults can give it: it could not start, or could not renew its Lease.
func hadReasonToExit(p *Process) bool {
	out := p.output()
	return p.cmd.ProcessState.ExitCode() == 1 && (!running.Match(out) || lostLease.Match(out))
}
