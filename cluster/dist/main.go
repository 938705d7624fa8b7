// Command dist builds a release: an archive of both programs and the quickstart for
// each platform, the packaged chart, and their checksums. Run it from the repository's root.
package main

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"flag"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/pkg/errors"
	"sigs.k8s.io/yaml"
)

var (
	platforms = []string{"linux/amd64", "linux/arm64", "darwin/amd64", "darwin/arm64"}
	programs  = []string{"tenon", "tenon-controller"}
	// A version has to suit Helm, which wants SemVer, and an image's tag, which has no plus.
	validVersion = regexp.MustCompile(`^v(0|[1-9]\d*)\.(0|[1-9]\d*)\.(0|[1-9]\d*)(-[0-9A-Za-z-]+(\.[0-9A-Za-z-]+)*)?$`)
)

type release struct {
	root, out, version string
	platforms          []string
	// build puts the programs for a platform in a folder.
	build func(platform, dir string) error
}

func main() {
	r := release{root: "."}
	flag.StringVar(&r.version, "version", "", "such as v1.2.3; defaults to what git says of the checkout")
	flag.StringVar(&r.out, "out", "dist", "folder to write to")
	chosen := flag.String("platforms", strings.Join(platforms, ","), "which to build; empty packages only the chart")
	flag.Parse()
	r.platforms = strings.FieldsFunc(*chosen, func(c rune) bool { return c == ',' || c == ' ' })
	r.build = func(platform, dir string) error { return goBuild(r.version, platform, dir) }

	var err error
	if r.version == "" {
		r.version, err = describeCheckout()
	}
	if err == nil {
		err = r.write()
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "Error:", err)
		os.Exit(1)
	}
}

func describeCheckout() (string, error) {
	out, err := exec.Command("git", "describe", "--tags", "--match", "v[0-9]*", "--always", "--dirty").Output()
	if err != nil {
		return "", errors.Wrap(err, "cannot ask git for the version: give --version")
	}
	version := strings.TrimSpace(string(out))
	if !strings.HasPrefix(version, "v") {
		version = "v0.0.0-g" + version
	}
	return version, nil
}

func goBuild(version, platform, dir string) error {
	goos, goarch, _ := strings.Cut(platform, "/")
	cmd := exec.Command("go", "build", "-trimpath", "-buildvcs=false", "-o", dir,
		"-ldflags", "-s -w -X github.com/tenon-dev/tenon/internal/core/version.release="+version)
	cmd.Env = append(os.Environ(), "GOOS="+goos, "GOARCH="+goarch, "CGO_ENABLED=0")
	for _, name := range programs {
		cmd.Args = append(cmd.Args, "./cmd/"+name)
	}
	cmd.Stdout, cmd.Stderr = os.Stderr, os.Stderr
	fmt.Fprintln(os.Stderr, "Building", version, "for", platform)
	return errors.Wrapf(cmd.Run(), "cannot build for %s", platform)
}

func (r release) write() error {
	if !validVersion.MatchString(r.version) {
		return errors.Errorf("version %q must have the form v1.2.3 or v1.2.3-rc.1", r.version)
	}
	for _, platform := range r.platforms {
		if !slices.Contains(platforms, platform) {
			return errors.Errorf("platform %q is unknown: use %s", platform, strings.Join(platforms, ", "))
		}
	}
	if err := os.MkdirAll(r.out, 0o755); err != nil {
		return err
	}
	chart, err := r.chartFiles()
	if err != nil {
		return errors.Wrap(err, "cannot read the chart")
	}
	sums, err := writeArchive(filepath.Join(r.out, "tenon-"+r.version[1:]+".tgz"), chart)
	if err != nil {
		return err
	}
	for _, platform := range r.platforms {
		sum, err := r.writePrograms(platform)
		if err != nil {
			return err
		}
		sums += sum
	}
	return os.WriteFile(filepath.Join(r.out, "SHA256SUMS"), []byte(sums), 0o644)
}

func (r release) writePrograms(platform string) (string, error) {
	dir, err := os.MkdirTemp("", "tenon-dist")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(dir) //nolint:errcheck // It is temporary.
	if err := r.build(platform, dir); err != nil {
		return "", err
	}
	name := "tenon-" + r.version + "-" + strings.Replace(platform, "/", "-", 1)
	license, err := os.ReadFile(filepath.Join(r.root, "LICENSE"))
	if err != nil {
		return "", err
	}
	files, err := readFolder(filepath.Join(r.root, "examples", "quickstart"), name+"/examples/quickstart")
	if err != nil {
		return "", err
	}
	files = append(files, file{name + "/LICENSE", 0o644, license})
	for _, program := range programs {
		data, err := os.ReadFile(filepath.Join(dir, program))
		if err != nil {
			return "", err
		}
		files = append(files, file{name + "/" + program, 0o755, data})
	}
	return writeArchive(filepath.Join(r.out, name+".tar.gz"), files)
}

// chartFiles returns what `helm package` would put in the chart's archive.
func (r release) chartFiles() ([]file, error) {
	files, err := readFolder(filepath.Join(r.root, "cluster", "chart"), "tenon")
	for i := range files {
		if err == nil && files[i].name == "tenon/Chart.yaml" {
			files[i].data, err = stamp(files[i].data, r.version)
		}
	}
	return files, err
}

// readFolder returns a folder's files under another name, without those that are hidden.
func readFolder(dir, as string) ([]file, error) {
	folder := os.DirFS(dir)
	var files []file
	err := fs.WalkDir(folder, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || strings.Contains("/"+path, "/.") {
			return err
		}
		data, err := fs.ReadFile(folder, path)
		files = append(files, file{as + "/" + path, 0o644, data})
		return err
	})
	return files, err
}

func stamp(chart []byte, version string) ([]byte, error) {
	var fields map[string]any
	if err := yaml.Unmarshal(chart, &fields); err != nil {
		return nil, err
	}
	fields["version"], fields["appVersion"] = strings.TrimPrefix(version, "v"), version
	return yaml.Marshal(fields)
}

// modified is the time of every file, so that an archive depends on its content alone.
var modified = time.Date(2000, time.January, 1, 0, 0, 0, 0, time.UTC)

type file struct {
	name string
	mode int64
	data []byte
}

// writeArchive writes a gzipped tar file, and returns its line for sha256sum.
func writeArchive(path string, files []file) (string, error) {
	data, err := pack(files)
	if err == nil {
		err = os.WriteFile(path, data, 0o644)
	}
	return fmt.Sprintf("%x  %s\n", sha256.Sum256(data), filepath.Base(path)), errors.Wrapf(err, "cannot write %s", path)
}

func pack(files []file) ([]byte, error) {
	var out bytes.Buffer
	zipped := gzip.NewWriter(&out)
	archive := tar.NewWriter(zipped)
	for _, f := range files {
		header := &tar.Header{Name: f.name, Mode: f.mode, Size: int64(len(f.data)), ModTime: modified}
		if err := archive.WriteHeader(header); err != nil {
			return nil, err
		}
		if _, err := archive.Write(f.data); err != nil {
			return nil, err
		}
	}
	if err := archive.Close(); err != nil {
		return nil, err
	}
	err := zipped.Close()
	return out.Bytes(), err
}
