package manifest

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pkg/errors"
)

const separator = string(filepath.Separator)

// Locate returns the path of a file or folder that the document names, which need not exist. It fails if that is
// outside the document's repository, or among Git's own files, with links followed.
func (d Document) Locate(name string) (string, error) {
	path := filepath.Clean(name)
	if !filepath.IsAbs(path) {
		path = filepath.Join(filepath.Dir(d.File), path)
	}
	if what, fix := refusal(d.top(), path); what != "" {
		return "", errors.Errorf("%s is %s: %s", name, what, fix)
	}
	return path, nil
}

// top returns the folder that the document's paths cannot reach out of.
func (d Document) top() string {
	dir := filepath.Dir(d.File)
	if top := gitTop(dir); top != "" {
		return top
	}
	top := topOf(dir)
	if d.root != "" && isWithin(d.root, top) {
		top = resolved(d.root)
	}
	// Tests are kept in a folder beside the files that they name, and that folder may be all that the user gave.
	if above := filepath.Dir(top); testFolder.MatchString(filepath.Base(top)) && above != filepath.Dir(above) {
		return above
	}
	return top
}

// refusal says what a path is if it is not the repository's, and how to fix an entry that names it. What is read may
// be printed in a pull request, and the machine that does so has secrets, some of them in .git.
func refusal(top, path string) (what, fix string) {
	_, err := filepath.EvalSymlinks(fromRoot(path))
	switch names, within := below(top, path); {
	// What opens and yet has no path, such as a pipe, is in no folder.
	case !within, err != nil && exists(path):
		return "outside " + top, "move it there or, without Git, run tenon in a folder above both"
	case slices.ContainsFunc(names, func(name string) bool { return strings.EqualFold(name, ".git") }):
		return "one of Git's own files", "remove the entry"
	}
	return "", ""
}

// topOf returns the top of a folder's Git repository. Without one, it is the working directory if the folder is
// under that, and otherwise the folder itself.
func topOf(root string) string {
	if top := gitTop(root); top != "" {
		return top
	}
	if dir := resolved("."); dir != filepath.Dir(dir) && isWithin(dir, root) {
		return dir
	}
	return resolved(root)
}

// gitTop returns "" for a folder that is in no Git repository.
func gitTop(dir string) string {
	for dir = resolved(dir); dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if exists(filepath.Join(dir, ".git")) {
			return dir
		}
	}
	return ""
}

// below returns the names that lead from top to a path, with links followed.
func below(top, path string) (names []string, within bool) {
	rel, err := filepath.Rel(top, resolved(path))
	return strings.Split(rel, separator), err == nil && filepath.IsLocal(rel)
}

func isWithin(dir, path string) bool {
	_, within := below(resolved(dir), path)
	return within
}

// resolved returns the one name that a file has, however it is reached. A missing file or a dangling link keeps its
// own name, in its resolved folder.
func resolved(path string) string {
	path = fromRoot(path)
	if target, err := filepath.EvalSymlinks(path); err == nil {
		return target
	}
	dir, name := filepath.Split(strings.TrimRight(path, separator))
	if dir == "" || name == "" {
		return path
	}
	return filepath.Join(resolved(dir), name)
}

// fromRoot makes a path absolute without cleaning it, since ".." after a link leads up from the link's target.
func fromRoot(path string) string {
	if dir, err := os.Getwd(); err == nil && !filepath.IsAbs(path) {
		return dir + separator + path
	}
	return path
}
