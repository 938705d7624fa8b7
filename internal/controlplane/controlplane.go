// Package controlplane runs a Kubernetes control plane inside this process:
// kube-apiserver on an embedded etcd, with the garbage collector, namespace
// deletion, quotas and ClusterRole aggregation. It has no nodes and runs no
// workloads.
package controlplane

import (
	"context"
	"slices"
	"sync"

	"github.com/pkg/errors"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/transport"

	"github.com/tenon-dev/tenon/internal/pipeline/expr"
)

// Options configure a control plane.
type Options struct {
	// Dir holds the data, credentials and log. It is created if need be.
	Dir string

	// UnsafeNoFsync makes writes faster, and loses them if the machine stops.
	UnsafeNoFsync bool

	// WrapControllers, if set, wraps the transport of the built-in controllers,
	// so that a measurement can tell their requests from those of other clients.
	WrapControllers transport.WrapperFunc

	// Programs, if set, is a directory whose etcd, kube-apiserver and
	// kube-controller-manager run in place of the embedded ones, so that tests can
	// meet another release of Kubernetes. WrapControllers has no effect on them.
	Programs string
}

// A ControlPlane is a running API server with its storage and controllers.
type ControlPlane struct {
	dir   *stateDir
	admin *rest.Config

	// stops undo the steps of Start, and run in reverse order.
	stops    []func()
	stopOnce sync.Once

	done     chan struct{}
	doneOnce sync.Once
	err      error
}

// Start returns once the control plane is usable. The context covers the start
// alone: from then on the control plane runs until Stop, which lets callers
// stop its clients first.
func Start(ctx context.Context, o Options) (*ControlPlane, error) {
	if err := expr.GuardKubernetes(); err != nil {
		return nil, err
	}
	dir, err := openStateDir(o.Dir)
	if err != nil {
		return nil, err
	}
	cp := &ControlPlane{dir: dir, done: make(chan struct{})}
	cp.onStop(dir.close)
	if err := cp.start(ctx, o); err != nil {
		cp.Stop()
		return nil, err
	}
	return cp, nil
}

func (cp *ControlPlane) start(ctx context.Context, o Options) error {
	log, err := OpenLog(cp.LogPath())
	if err != nil {
		return err
	}
	cp.onStop(captureLogs(log, cp.LogPath()))

	creds, err := loadCredentials(cp.dir.join(pkiDir))
	if err != nil {
		return errors.Wrap(err, "cannot prepare credentials")
	}
	if o.Programs != "" {
		return errors.Wrapf(cp.startPrograms(ctx, o, log, creds), "cannot start the Kubernetes in %s (its log is %s)",
			o.Programs, cp.LogPath())
	}
	endpoint, err := cp.startEtcd(ctx, log, o.UnsafeNoFsync)
	if err != nil {
		return errors.Wrapf(err, "cannot start etcd (its log is %s)", cp.LogPath())
	}
	if err := cp.startAPIServer(ctx, endpoint, creds); err != nil {
		return errors.Wrapf(err, "cannot start the API server (its log is %s)", cp.LogPath())
	}
	return errors.Wrap(cp.startControllers(ctx, o.WrapControllers), "cannot start the built-in controllers")
}

// Config returns a new administrator's client configuration, with no rate limit.
func (cp *ControlPlane) Config() *rest.Config { return rest.CopyConfig(cp.admin) }

// Dir returns the absolute path of the control plane's directory.
func (cp *ControlPlane) Dir() string { return cp.dir.path }

// LogPath returns the file to which the servers and controllers log.
func (cp *ControlPlane) LogPath() string { return cp.dir.join(logFile) }

// Done is closed when the control plane dies or is told to stop. One that died
// still needs Stop to release its directory.
func (cp *ControlPlane) Done() <-chan struct{} { return cp.done }

// Err returns why the control plane died. It is nil while the control plane
// runs, and after an orderly Stop.
func (cp *ControlPlane) Err() error {
	select {
	case <-cp.done:
		return cp.err
	default:
		return nil
	}
}

// Stop shuts the control plane down, ending open watches, and releases its
// directory. It may be called more than once.
func (cp *ControlPlane) Stop() {
	cp.stopOnce.Do(func() {
		cp.finish(nil)
		for _, stop := range slices.Backward(cp.stops) {
			stop()
		}
	})
}

func (cp *ControlPlane) onStop(stop func()) { cp.stops = append(cp.stops, stop) }

// finish keeps the first cause only: the rest are its consequences.
func (cp *ControlPlane) finish(cause error) {
	cp.doneOnce.Do(func() {
		cp.err = cause
		close(cp.done)
	})
}
