package controlplane

import (
	"io/fs"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"
	"github.com/pkg/errors"
)

// The contents of a control plane's directory.
const (
	etcdDir        = "etcd"
	pkiDir         = "pki"
	kubeconfigFile = "kubeconfig"
	lockFile       = "lock"
	logFile        = "server.log"
	portFile       = "port"
)

const (
	ownerOnlyDir  = 0o700
	ownerOnlyFile = 0o600
)

// ErrInUse means that another control plane is running on the directory.
var ErrInUse = errors.New("in use by another control plane")

// A stateDir is a directory that this control plane alone uses.
type stateDir struct {
	path string
	lock *flock.Flock
}

func openStateDir(path string) (*stateDir, error) {
	if path == "" {
		return nil, errors.New("the control plane needs a directory")
	}
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, errors.Wrap(err, "cannot resolve the control plane's directory")
	}
	if err := createStateDir(path); err != nil {
		return nil, errors.Wrapf(err, "cannot create directory %s", path)
	}

	// The kernel drops this lock when the process dies, so it is never stale.
	d := &stateDir{path: path, lock: flock.New(filepath.Join(path, lockFile), flock.SetPermissions(ownerOnlyFile))}
	locked, err := d.lock.TryLock()
	if err != nil {
		return nil, errors.Wrapf(err, "cannot lock directory %s", path)
	}
	if !locked {
		return nil, errors.Wrapf(ErrInUse, "cannot use directory %s", path)
	}
	if err := d.prepare(); err != nil {
		_ = d.lock.Unlock()
		return nil, errors.Wrapf(err, "cannot use directory %s", path)
	}
	return d, nil
}

// createStateDir leaves an existing directory as it is: it may hold other things.
func createStateDir(path string) error {
	if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := os.MkdirAll(path, ownerOnlyDir); err != nil {
		return err
	}
	// The directory is often inside a work tree, and holds an administrator's key.
	return os.WriteFile(filepath.Join(path, ".gitignore"), []byte("*\n"), ownerOnlyFile)
}

func (d *stateDir) prepare() error {
	if err := removeKubeconfig(d.join(kubeconfigFile)); err != nil {
		return err
	}
	for _, name := range []string{etcdDir, pkiDir} {
		if err := os.MkdirAll(d.join(name), ownerOnlyDir); err != nil {
			return err
		}
		// A copy or a restore may have widened the mode.
		if err := os.Chmod(d.join(name), ownerOnlyDir); err != nil {
			return err
		}
	}
	return nil
}

func (d *stateDir) join(name string) string { return filepath.Join(d.path, name) }

func (d *stateDir) close() {
	_ = removeKubeconfig(d.join(kubeconfigFile)) // The next start tries again.
	_ = d.lock.Unlock()
}

// writeFile replaces a file in one step, so that neither a reader nor a crash
// meets half of it. The directory's lock makes a fixed temporary name safe.
func writeFile(path string, data []byte) error {
	tmp := path + ".tmp"
	if err := os.RemoveAll(tmp); err != nil {
		return err
	}
	f, err := os.OpenFile(tmp, os.O_WRONLY|os.O_CREATE|os.O_EXCL, ownerOnlyFile)
	if err != nil {
		return err
	}
	defer f.Close() //nolint:errcheck // Sync reports whatever Close could.
	if _, err := f.Write(data); err != nil {
		return err
	}
	if err := f.Sync(); err != nil {
		return err
	}
	return os.Rename(tmp, path)
}
