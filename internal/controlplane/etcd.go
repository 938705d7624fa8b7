package controlplane

import (
	"context"
	"io"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"time"

	"github.com/pkg/errors"
	"go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/server/v3/embed"
	"go.etcd.io/etcd/server/v3/storage/mvcc"
)

const socketFile = "etcd.sock"

// plainSocketPath matches paths that fit a socket address on every system, and
// that survive being passed around as unescaped URLs.
var plainSocketPath = regexp.MustCompile(`^[A-Za-z0-9/._-]{1,100}$`)

// startEtcd returns etcd's endpoint. It opens no port: etcd has no
// authentication, so the directory's mode is what keeps other users out.
func (cp *ControlPlane) startEtcd(ctx context.Context, log io.Writer, noFsync bool) (string, error) {
	socket, err := cp.socketPath()
	if err != nil {
		return "", err
	}
	endpoint := url.URL{Scheme: "unix", Path: socket}

	cfg := embed.NewConfig()
	cfg.Name = "tenon"
	cfg.Dir = cp.dir.join(etcdDir)
	cfg.InitialCluster = cfg.InitialClusterFromName(cfg.Name)
	cfg.ListenPeerUrls = nil
	cfg.ListenClientUrls = []url.URL{endpoint}
	cfg.AdvertiseClientUrls = []url.URL{endpoint}
	cfg.EnableGRPCGateway = false
	// A lone member cannot lose an election, but waits for one at each start.
	cfg.TickMs, cfg.ElectionMs = 50, 250
	cfg.MaxWalFiles, cfg.MaxSnapFiles = 2, 2
	cfg.WarningApplyDuration = time.Second
	cfg.UnsafeNoFsync = noFsync
	cfg.ZapLoggerBuilder = embed.NewZapLoggerBuilder(newZapLogger(log).Named("etcd"))

	etcd, err := embed.StartEtcd(cfg)
	if err != nil {
		return "", err
	}
	cp.onStop(etcd.Close)
	go cp.watchEtcd(etcd)

	select {
	case <-etcd.Server.ReadyNotify():
		return endpoint.String(), compact(ctx, etcd)
	case <-cp.done:
		return "", cp.err
	case <-ctx.Done():
		return "", ctx.Err()
	}
}

// compact drops the earlier versions of all objects. The API server does so only once it has run for some minutes, so
// shorter runs would fill the database, and make each start slower than the last.
func compact(ctx context.Context, etcd *embed.Etcd) error {
	_, err := etcd.Server.Compact(ctx, &etcdserverpb.CompactionRequest{Revision: etcd.Server.KV().Rev()})
	if errors.Is(err, mvcc.ErrCompacted) {
		return nil
	}
	return errors.Wrap(err, "cannot compact the database")
}

func (cp *ControlPlane) watchEtcd(etcd *embed.Etcd) {
	select {
	case err := <-etcd.Err():
		cp.finish(errors.Errorf("etcd failed: %v", err))
	case <-etcd.Server.StopNotify():
		cp.finish(errors.New("etcd stopped"))
	case <-cp.done:
	}
}

// socketPath names a socket in etcd's directory. Where that directory's own
// path will not do, the name goes through a link in a private temporary one.
func (cp *ControlPlane) socketPath() (string, error) {
	dir := cp.dir.join(etcdDir)
	if path := filepath.Join(dir, socketFile); plainSocketPath.MatchString(path) {
		return path, nil
	}
	parent := os.TempDir()
	if !plainSocketPath.MatchString(filepath.Join(parent, "tenon-4294967295", etcdDir, socketFile)) {
		parent = "/tmp"
	}
	tmp, err := os.MkdirTemp(parent, "tenon-")
	if err != nil {
		return "", errors.Wrap(err, "cannot make a short path to etcd's socket")
	}
	cp.onStop(func() { _ = os.RemoveAll(tmp) })
	link := filepath.Join(tmp, etcdDir)
	return filepath.Join(link, socketFile), errors.Wrap(os.Symlink(dir, link), "cannot make a short path to etcd's socket")
}
