package scaffold

import (
	"cmp"
	"crypto/rand"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pkg/errors"
)

// A File is a path within a folder, and its content.
type File struct {
	Path string
	Data []byte
}

// Write puts all the files in a folder, or none. It replaces a file only if
// force is set.
func Write(dir string, files []File, force bool) (err error) {
	if err := checkTargets(dir, files, force); err != nil {
		return err
	}
	w := &writer{}
	defer func() { w.finish(err) }()
	for _, f := range files {
		path := filepath.Join(dir, f.Path)
		if err := w.put(path, f.Data, force); err != nil {
			return errors.Wrapf(err, "cannot write %s, so nothing was written", path)
		}
	}
	return nil
}

func checkTargets(dir string, files []File, force bool) error {
	var existing []string
	for _, f := range files {
		path := filepath.Join(dir, f.Path)
		info, err := os.Lstat(path)
		if err == nil && info.IsDir() {
			return errors.Errorf("nothing was written, since %s is a folder: move it, or choose another --out", path)
		}
		if err == nil && !force {
			existing = append(existing, path)
		}
	}
	if len(existing) > 0 {
		return errors.Errorf("nothing was written, since it would replace %s: choose another --out, or add --force",
			strings.Join(existing, ", "))
	}
	return nil
}

// A writer makes changes that it can take back.
type writer struct {
	undo    []func() error
	backups []string
}

func (w *writer) put(path string, data []byte, force bool) error {
	if err := w.makeDir(filepath.Dir(path)); err != nil {
		return err
	}
	if _, err := os.Lstat(path); err == nil && force {
		if err := w.setAside(path); err != nil {
			return err
		}
	}
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	w.undo = append(w.undo, func() error { return os.Remove(path) })
	_, err = f.Write(data)
	return cmp.Or(err, f.Close())
}

func (w *writer) makeDir(dir string) error {
	if _, err := os.Stat(dir); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := w.makeDir(filepath.Dir(dir)); err != nil {
		return err
	}
	if err := os.Mkdir(dir, 0o777); err != nil {
		return err
	}
	w.undo = append(w.undo, func() error { return os.Remove(dir) })
	return nil
}

// setAside keeps a file under a hidden name until every other is written.
func (w *writer) setAside(path string) error {
	backup := filepath.Join(filepath.Dir(path), "."+filepath.Base(path)+"."+rand.Text())
	if err := os.Rename(path, backup); err != nil {
		return err
	}
	w.backups = append(w.backups, backup)
	w.undo = append(w.undo, func() error { return os.Rename(backup, path) })
	return nil
}

// finish takes everything back after a failure. Its own failures leave at worst
// a hidden copy of a file, and would only obscure the cause.
func (w *writer) finish(failure error) {
	if failure != nil {
		for _, undo := range slices.Backward(w.undo) {
			_ = undo()
		}
		return
	}
	for _, backup := range w.backups {
		_ = os.Remove(backup)
	}
}
