package main

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"sigs.k8s.io/yaml"
)

// chartFiles returns what `helm package` would put in the chart's archive.
func (r release) chartFiles() ([]file, error) {
	chart := os.DirFS(filepath.Join(r.root, "cluster", "chart"))
	var files []file
	var visit fs.WalkDirFunc
	visit = func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil, entry.IsDir(), strings.HasPrefix(entry.Name(), "."):
			return err
		// A walk follows a link only at its root.
		case entry.Type() == fs.ModeSymlink:
			return fs.WalkDir(chart, path, visit)
		}
		data, err := fs.ReadFile(chart, path)
		if err == nil && path == "Chart.yaml" {
			data, err = stamp(data, r.version)
		}
		files = append(files, file{"tenon/" + path, 0o644, data})
		return err
	}
	err := fs.WalkDir(chart, ".", visit)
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
