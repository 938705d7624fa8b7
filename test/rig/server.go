package rig

import (
	"cmp"
	"context"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"

	"github.com/pkg/errors"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
)

// A Server is `tenon up --no-engine`: an API server with its etcd and garbage
// collector. Restart and Close are for one goroutine at a time.
type Server struct {
	tenon, dir string
	runs       []*Process
	admin      *rest.Config
	// address is nil while the server is down, when its port may be anyone's.
	address atomic.Pointer[string]
}

// StartServer returns once a server with its data in dir is ready.
func StartServer(ctx context.Context, tenon, dir string) (*Server, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, errors.Wrap(err, "cannot create the server's directory")
	}
	s := &Server{tenon: tenon, dir: dir}
	var err error
	if s.admin, err = s.start(ctx); err != nil {
		return nil, err
	}
	s.admin.QPS, s.admin.WarningHandler, s.admin.Dial = -1, rest.NoWarnings{}, s.dial
	return s, nil
}

// Config returns an administrator's configuration. It follows the server
// through restarts, even to another port.
func (s *Server) Config() *rest.Config { return rest.CopyConfig(s.admin) }

// Kubeconfig returns the path of an administrator's kubeconfig.
func (s *Server) Kubeconfig() string { return filepath.Join(s.dir, "kubeconfig") }

func (s *Server) kill() {
	s.address.Store(nil)
	s.runs[len(s.runs)-1].Kill()
}

// Close kills the server, whose data stays. It is an error if any of its
// processes ended by itself.
func (s *Server) Close() error {
	s.kill()
	for _, p := range s.runs {
		if p.quit() {
			return cmp.Or(p.Crash(), p.failure("ended by itself"))
		}
	}
	return nil
}

// Restart kills the server if it runs, and returns once it is ready again.
func (s *Server) Restart(ctx context.Context) error {
	s.kill()
	_, err := s.start(ctx)
	return err
}

func (s *Server) start(ctx context.Context) (*rest.Config, error) {
	// The file is the sign of readiness, and a killed server leaves it behind.
	if err := os.Remove(s.Kubeconfig()); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, errors.Wrap(err, "cannot remove the former kubeconfig")
	}
	// The server is not what is tested, and would spend much of the machine on collecting garbage.
	env := append(Environ(), "GOGC=300")
	process, err := startWith(env, logOf(s.dir, len(s.runs)), s.tenon, "up", "--no-engine", "--dir", s.dir)
	if err != nil {
		return nil, err
	}
	s.runs = append(s.runs, process)
	var cfg *rest.Config
	if err := Await(ctx, "the API server", func(context.Context) (bool, error) {
		if process.Exited() {
			return false, process.failure("ended")
		}
		cfg, _ = clientcmd.BuildConfigFromFlags("", s.Kubeconfig()) // It appears in one step.
		return cfg != nil, nil
	}); err != nil {
		process.Kill()
		return nil, err
	}
	s.address.Store(new(strings.TrimPrefix(cfg.Host, "https://")))
	return cfg, nil
}

func (s *Server) dial(ctx context.Context, network, _ string) (net.Conn, error) {
	address := s.address.Load()
	if address == nil {
		return nil, errors.New("the API server is down")
	}
	return (&net.Dialer{}).DialContext(ctx, network, *address)
}
