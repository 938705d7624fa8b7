// Package docs runs the commands in the README and in docs, as a reader would.
//
// Each page starts in a fresh copy of the project, with the binaries installed.
// Its sh blocks run line by line, and its YAML blocks are applied, but for
// Compositions, which internal/pipeline renders. A page that starts no control
// plane of its own gets the quickstart's. Two comments fill in what a page
// leaves to its reader:
//
//	<!-- test: COMMAND -->
//	<!-- test: stop -->     stops the command that was last left running
package docs

import (
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
)

const root = "../.."

var (
	example = regexp.MustCompile("(?ms)^```(sh|yaml)\n(.*?)^```$|^<!-- test: ([^\n]*) -->$")
	// builds matches a command that needs the source, and not only the manifests.
	builds = regexp.MustCompile(`^(make|go) `)
	link   = regexp.MustCompile(`\]\(([^):#]+)(#[^)]*)?\)`)
)

func TestMain(m *testing.M) {
	// A page waits for its servers about half of the time.
	_ = flag.Set("test.parallel", strconv.Itoa(2*runtime.GOMAXPROCS(0)))
	m.Run()
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// pages returns each page's text, by its path.
func pages(t *testing.T) map[string]string {
	t.Helper()
	paths, err := filepath.Glob(filepath.Join(root, "docs", "*", "*.md"))
	must(t, err)
	texts := map[string]string{}
	for _, path := range append(paths, filepath.Join(root, "README.md")) {
		text, err := os.ReadFile(path)
		must(t, err)
		texts[path] = string(text)
	}
	return texts
}

func TestLinks(t *testing.T) {
	for path, text := range pages(t) {
		for _, m := range link.FindAllStringSubmatch(example.ReplaceAllString(text, ""), -1) {
			if _, err := os.Stat(filepath.Join(filepath.Dir(path), m[1])); err != nil {
				t.Errorf("%s links to %s: %v", path, m[1], err)
			}
		}
	}
}

func TestCommands(t *testing.T) {
	project, bin := t.TempDir(), t.TempDir()
	for _, dir := range []string{"apis", "cluster", "cmd", "examples", "internal", "test"} {
		must(t, os.CopyFS(filepath.Join(project, dir), os.DirFS(filepath.Join(root, dir))))
	}
	for _, file := range []string{"Makefile", "go.mod", "go.sum"} {
		data, err := os.ReadFile(filepath.Join(root, file))
		must(t, err)
		must(t, os.WriteFile(filepath.Join(project, file), data, 0o600))
	}
	env := append(os.Environ(), "GOBIN="+bin, "PATH="+bin+string(os.PathListSeparator)+os.Getenv("PATH"),
		"BENCH=--scenarios claims --claims 5 --runs 1 --idle 0",
		// Debugging information is half the cost of a link, and one round shows that a benchmark works.
		"GOFLAGS="+os.Getenv("GOFLAGS")+" -ldflags=-s -vet=off -benchtime=1x", "GOGC=300")
	install := exec.Command("go", "install", "./cmd/...", "k8s.io/kubernetes/cmd/kubectl")
	install.Dir, install.Env = project, env
	if out, err := install.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}

	var projectInUse sync.Mutex
	for path, text := range pages(t) {
		commands := commandsOf(text)
		if len(commands) == 0 {
			continue
		}
		t.Run(filepath.Base(path), func(t *testing.T) {
			t.Parallel()
			dir := project
			if slices.ContainsFunc(commands, builds.MatchString) {
				projectInUse.Lock()
				t.Cleanup(projectInUse.Unlock)
				must(t, os.RemoveAll(filepath.Join(project, ".tenon")))
			} else {
				dir = t.TempDir()
				for _, files := range []string{"examples", "cluster"} {
					must(t, os.CopyFS(filepath.Join(dir, files), os.DirFS(filepath.Join(root, files))))
				}
			}
			// No command may reach the cluster of whoever runs the tests. kubectl caches
			// a server's kinds by its port, which another page's server may have had.
			s := &shell{t: t, dir: dir, env: append(slices.Clone(env), "KUBECONFIG="+filepath.Join(t.TempDir(), "none"), "KUBECACHEDIR="+t.TempDir())}
			for _, command := range commands {
				s.run(command)
			}
		})
	}
}

func commandsOf(text string) []string {
	var commands []string
	for _, m := range example.FindAllStringSubmatch(text, -1) {
		switch language, body, hidden := m[1], m[2], m[3]; {
		case hidden != "":
			commands = append(commands, hidden)
		case language == "sh":
			for line := range strings.Lines(body) {
				// This test is part of make test.
				if line = strings.TrimSpace(line); line != "" && line[0] != '#' && !strings.HasPrefix(line, "make test") {
					commands = append(commands, line)
				}
			}
		case !strings.Contains(body, "kind: Composition\n"):
			commands = append(commands, "kubectl apply -f - <<'EOF'\n"+body+"EOF")
		}
	}
	needsCluster := slices.ContainsFunc(commands, func(c string) bool { return strings.Contains(c, "kubectl ") })
	if needsCluster && !slices.ContainsFunc(commands, func(c string) bool { return runningText(c) != "" }) {
		commands = slices.Insert(commands, 0, "tenon up --apply examples/quickstart", "export KUBECONFIG=$PWD/.tenon/kubeconfig")
	}
	return commands
}
