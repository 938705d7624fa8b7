package program

import (
	"archive/tar"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// FuzzPaths checks that no name or link in an image decides where a file is written, and that the command which is
// found is one of the image's executable files.
func FuzzPaths(f *testing.F) {
	f.Add("bin", "usr/bin", "bin/run", "usr/bin/hard", "hard")
	f.Add("a", "..", "a/run", "../run", "../run")
	f.Add("a", "/a", "a/b/run", ".wh.a", "/a")
	f.Add("./a/b", "/../..", "/../run", "a/.wh..wh..opq", "run/.")
	f.Fuzz(func(t *testing.T, symlink, target, name, hardlink, command string) {
		above := t.TempDir()
		files := &tree{root: &entry{children: map[string]*entry{}}, scratch: filepath.Join(above, "scratch")}
		check(t, os.Mkdir(files.scratch, 0o700))
		for _, file := range []file{
			link(tar.TypeSymlink, symlink, target), executable(name, "program"), link(tar.TypeLink, hardlink, name),
		} {
			if files.add(&file.Header, strings.NewReader(file.content)) != nil {
				break
			}
		}
		check(t, filepath.WalkDir(above, func(path string, e fs.DirEntry, err error) error {
			numbered := filepath.Dir(path) == files.scratch && strings.Trim(e.Name(), "0123456789") == ""
			if path != above && path != files.scratch && (!numbered || !e.Type().IsRegular()) {
				t.Errorf("%s was written", path)
			}
			return err
		}))
		if found, err := files.lookPath(command, defaultPath, "/"); err == nil {
			if content := must(os.ReadFile(found.copy)); string(content) != "program" {
				t.Errorf("%q is %q", command, content)
			}
		}
	})
}
