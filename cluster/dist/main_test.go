package main

import (
	"archive/tar"
	"compress/gzip"
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/pkg/errors"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// standIn is a release whose programs only say what they are.
func standIn(t *testing.T) release {
	t.Helper()
	return release{root: "../..", out: t.TempDir(), version: "v1.2.3", platforms: platforms,
		build: func(platform, dir string) error {
			for _, name := range programs {
				must(t, os.WriteFile(filepath.Join(dir, name), []byte(name+" for "+platform), 0o600))
			}
			return nil
		}}
}

func read(t *testing.T, path ...string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(path...))
	must(t, err)
	return string(data)
}

// unpack returns each file's mode and content.
func unpack(t *testing.T, archive string) map[string]string {
	t.Helper()
	unzipped, err := gzip.NewReader(strings.NewReader(archive))
	must(t, err)
	files := map[string]string{}
	for r := tar.NewReader(unzipped); ; {
		header, err := r.Next()
		if errors.Is(err, io.EOF) {
			return files
		}
		must(t, err)
		if !header.ModTime.Equal(modified) || header.Uid != 0 {
			t.Errorf("%s has the time %s and the owner %d", header.Name, header.ModTime, header.Uid)
		}
		data, err := io.ReadAll(r)
		must(t, err)
		files[header.Name] = fmt.Sprintf("%o %s", header.Mode, data)
	}
}

func TestArchives(t *testing.T) {
	r, again := standIn(t), standIn(t)
	must(t, r.write())
	must(t, again.write())

	var sums string
	for _, name := range []string{
		"tenon-1.2.3.tgz", "tenon-v1.2.3-linux-amd64.tar.gz", "tenon-v1.2.3-linux-arm64.tar.gz",
		"tenon-v1.2.3-darwin-amd64.tar.gz", "tenon-v1.2.3-darwin-arm64.tar.gz",
	} {
		sums += fmt.Sprintf("%x  %s\n", sha256.Sum256([]byte(read(t, r.out, name))), name)
	}
	for _, out := range []string{r.out, again.out} {
		if diff := cmp.Diff(sums, read(t, out, "SHA256SUMS")); diff != "" {
			t.Errorf("checksums (-want +got):\n%s", diff)
		}
	}
	want := map[string]string{
		"tenon-v1.2.3-darwin-arm64/LICENSE":          "644 " + read(t, r.root, "LICENSE"),
		"tenon-v1.2.3-darwin-arm64/tenon":            "755 tenon for darwin/arm64",
		"tenon-v1.2.3-darwin-arm64/tenon-controller": "755 tenon-controller for darwin/arm64",
	}
	for _, name := range []string{
		"claim.yaml", "composition.yaml", "definition.yaml", "namespace.yaml",
		"tests/database.yaml", "tests/defaults.snapshot",
	} {
		path := "examples/quickstart/" + name
		want["tenon-v1.2.3-darwin-arm64/"+path] = "644 " + read(t, r.root, path)
	}
	if diff := cmp.Diff(want, unpack(t, read(t, r.out, "tenon-v1.2.3-darwin-arm64.tar.gz"))); diff != "" {
		t.Errorf("archive (-want +got):\n%s", diff)
	}
}

func TestHelmTakesThePackagedChart(t *testing.T) {
	if _, err := exec.LookPath("helm"); err != nil {
		t.Skip("helm is not on PATH")
	}
	r := standIn(t)
	r.platforms = nil
	must(t, r.write())
	render := func(chart string) string {
		out, err := exec.Command("helm", "template", "tenon", chart, "--set", "metrics.prometheusRule.enabled=true").Output()
		must(t, err)
		return string(out)
	}
	want := strings.NewReplacer(":devel", ":v1.2.3", "version: devel", "version: v1.2.3", `"devel"`, `"v1.2.3"`).Replace(render("../chart"))
	if diff := cmp.Diff(want, render(filepath.Join(r.out, "tenon-1.2.3.tgz"))); diff != "" {
		t.Errorf("the packaged chart (-want +got):\n%s", diff)
	}
}

func TestRefusals(t *testing.T) {
	for want, edit := range map[string]func(*release){
		"must have the form v1.2.3": func(r *release) { r.version = "1.2+x" },
		`"plan9/386" is unknown`:    func(r *release) { r.platforms = []string{"plan9/386"} },
	} {
		r := standIn(t)
		edit(&r)
		if err := r.write(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
