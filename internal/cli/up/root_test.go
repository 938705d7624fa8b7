package up

import (
	"io/fs"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/tenon-dev/tenon/internal/cli"
)

func run(t *testing.T, args ...string) (stdout, stderr string, code int) {
	t.Helper()
	var out, diagnostics strings.Builder
	code = cli.Execute(t.Context(), NewRootCommand(), args, strings.NewReader(""), &out, &diagnostics)
	return out.String(), diagnostics.String(), code
}

func TestRootHelpAndCompletion(t *testing.T) {
	for _, cmd := range NewRootCommand().Commands() {
		if cmd.Example == "" && !cmd.HasSubCommands() || cmd.GroupID == "" && cmd.Name() != "version" {
			t.Errorf("%s lacks an example or a group", cmd.CommandPath())
		}
	}
	if help, _, _ := run(t, "trace", "--help"); strings.Contains(help, "--version") {
		t.Errorf("a command inherits --version:\n%s", help)
	}
	for line, want := range map[string]string{
		"--help": "Run, order and debug:", "completion bash": "__start_tenon", "__complete tr": "trace",
		"__complete trace -o d": "dot",
		"help":                  "Examples:", "--version": NewRootCommand().Version + "\n",
		"version": NewRootCommand().Version + "\n",
	} {
		if stdout, stderr, code := run(t, strings.Fields(line)...); code != 0 || !strings.Contains(stdout, want) {
			t.Errorf("%s: exit code %d: %s%s", line, code, stdout, stderr)
		}
	}
}

// A library that reads the working directory as it loads would do so for every command.
func TestNoLibraryReadsInflectionFiles(t *testing.T) {
	deps, err := exec.CommandContext(t.Context(), "go", "list", "-deps", "../../../cmd/...").Output()
	must(t, err)
	if strings.Contains(string(deps), "github.com/gobuffalo/flect") {
		t.Error("flect is linked, which reads inflections.json and acronyms.json, and prints their faults to stdout")
	}
}

// BenchmarkRenderProcess times the real program, from its start to its exit, on
// the largest case of the corpus.
func BenchmarkRenderProcess(b *testing.B) {
	dir := largestCase(b)
	program := filepath.Join(b.TempDir(), "tenon")
	if out, err := exec.Command("go", "build", "-o", program, "../../../cmd/tenon").CombinedOutput(); err != nil {
		b.Fatalf("%v\n%s", err, out)
	}
	render := []string{"render", "--assume-ready"}
	for _, name := range []string{"stubs", "extra", "definition", "composition", "input"} {
		found, _ := filepath.Glob(filepath.Join(dir, name+".yaml"))
		render = append(render, found...)
	}
	for _, args := range [][]string{{"version"}, render} {
		b.Run(args[0], func(b *testing.B) {
			var cpu time.Duration
			for b.Loop() {
				cmd := exec.Command(program, args...)
				if out, err := cmd.CombinedOutput(); err != nil {
					b.Fatalf("%v\n%s", err, out)
				}
				cpu += cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
			}
			b.ReportMetric(cpu.Seconds()/float64(b.N), "cpu-s/op")
			b.ReportMetric(b.Elapsed().Seconds()/float64(b.N), "s/op")
		})
	}
}

func largestCase(b *testing.B) string {
	b.Helper()
	sizes, largest := map[string]int64{}, ""
	err := filepath.Walk("../../../../shared/corpus/", func(path string, info fs.FileInfo, err error) error {
		if dir := filepath.Dir(path); err == nil && !info.IsDir() {
			if sizes[dir] += info.Size(); sizes[dir] > sizes[largest] {
				largest = dir
			}
		}
		return err
	})
	if err != nil {
		b.Skipf("the shared corpus is absent: %v", err)
	}
	b.Log(filepath.Base(largest))
	return largest
}
