package comptest

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/pkg/errors"
	"github.com/pmezard/go-difflib/difflib"

	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/kube/manifest"
	"github.com/tenon-dev/tenon/internal/preview/render"
)

// checkSnapshot compares a tree with a file, or else brings the file up to date.
func checkSnapshot(path string, tree *render.Composite, update bool) (updated bool, err error) {
	got, err := snapshotOf(tree)
	if err != nil {
		return false, err
	}
	stored, err := manifest.ReadText(path)
	missing := errors.Is(err, fs.ErrNotExist)
	if err != nil && !missing {
		return false, errors.Wrap(err, "cannot read the snapshot")
	}
	// Git may check the file out with other line ends.
	switch want := strings.ReplaceAll(string(stored), "\r\n", "\n"); {
	case !missing && want == got:
		return false, nil
	case update:
		if err = os.MkdirAll(filepath.Dir(path), 0o750); err == nil {
			err = os.WriteFile(path, []byte(got), 0o644) //nolint:gosec // It is to be committed, and holds no Secret's value.
		}
		return err == nil, errors.Wrap(err, "cannot write the snapshot")
	case missing:
		return false, errors.Errorf("snapshot %s does not exist: write it with --update", path)
	default:
		return false, errors.Errorf("snapshot %s differs; if the change is meant, accept it with --update:\n%s",
			path, diff(want, got))
	}
}

// locateSnapshot returns a snapshot's path. It fails if a symbolic link leads to anything but a snapshot under the
// test's folder: a diff would print the target, and an update would overwrite it.
func locateSnapshot(test manifest.Document, name string) (string, error) {
	path, err := test.Locate(name)
	if err != nil {
		return "", err
	}
	root, err := os.OpenRoot(filepath.Dir(test.File))
	if err != nil {
		return "", err
	}
	defer root.Close() //nolint:errcheck // Nothing was written.
	if _, err := root.Stat(filepath.Clean(name)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", errors.Unwrap(err)
	}
	if info, err := os.Lstat(path); err == nil && info.Mode()&fs.ModeSymlink != 0 {
		if target, err := filepath.EvalSymlinks(path); err != nil || filepath.Ext(target) != snapshotExtension {
			return "", errors.Errorf("its target is missing, or does not end in %s: remove the link", snapshotExtension)
		}
	}
	return path, nil
}

// snapshotOf returns what render prints, with a digest for each of a Secret's
// values: a change shows, and the value does not.
func snapshotOf(tree *render.Composite) (string, error) {
	docs := tree.Documents(render.View{})
	for i, doc := range docs {
		if doc.Path != "" {
			docs[i].Notes = []string{"Resource " + doc.Path}
		}
		if data := object.Map(doc.Object, "data"); object.IsSecret(doc.Object) {
			for key := range data {
				data[key] = fmt.Sprintf("masked-%.6x", sha256.Sum256([]byte(object.String(data, key))))
			}
		}
	}
	var text strings.Builder
	err := render.WriteYAML(&text, docs)
	return tree.Redact(text.String()), err
}

func diff(want, got string) string {
	// Writing to a string cannot fail.
	text, _ := difflib.GetUnifiedDiffString(difflib.UnifiedDiff{
		A: difflib.SplitLines(want), B: difflib.SplitLines(got), FromFile: "want", ToFile: "got", Context: 3,
	})
	return strings.TrimRight(text, " \n")
}
