package docs

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/pkg/errors"
)

// programs returns the folder that holds tenon and tenon-controller. Unless TENON_TEST_BIN names one, it builds them
// as make build does, which costs little while they are current.
var programs = sync.OnceValues(func() (string, error) {
	dir := os.Getenv("TENON_TEST_BIN")
	if dir == "" {
		if _, err := inProject("go build -o bin/ ./cmd/..."); err != nil {
			return "", err
		}
	}
	return filepath.Abs(cmp.Or(dir, filepath.Join(root, "bin")))
})

// kubectl returns the path of the installed kubectl, or else of the one that go tool builds and caches.
var kubectl = sync.OnceValues(func() (string, error) {
	if path, err := exec.LookPath("kubectl"); err == nil {
		return path, nil
	}
	out, err := inProject("go tool -n kubectl")
	return strings.TrimSpace(out), err
})

// inProject runs a script in the project's own folder, and returns its standard output.
func inProject(script string) (string, error) {
	var stderr strings.Builder
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir, cmd.Stderr = root, &stderr
	out, err := cmd.Output()
	return string(out), errors.Wrapf(err, "$ %s\n%s", script, &stderr)
}

// installTools fills a new folder for a page's PATH. Its go does a dry run in the project's folder, which checks the
// flags and packages of a command. So make run works with the programs that are already built.
func installTools(t *testing.T) string {
	t.Helper()
	dir := t.TempDir()
	path, err := kubectl()
	must(t, err)
	must(t, os.Symlink(path, filepath.Join(dir, "kubectl")))

	goPath, err := exec.LookPath("go")
	must(t, err)
	project, err := filepath.Abs(root)
	must(t, err)
	script := "#!/bin/sh\ncd '" + project + "' && verb=$1 && shift && exec '" + goPath + "' $verb -n \"$@\"\n"
	// A child that another page forks while this process writes the script would keep it busy, so a shell writes it.
	write := exec.Command("sh", "-ec", "cat >go; chmod +x go")
	write.Dir, write.Stdin = dir, strings.NewReader(script)
	must(t, write.Run())
	return dir
}
