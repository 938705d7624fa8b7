package main

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/pkg/errors"
)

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
		if err := archive.WriteHeader(&tar.Header{
			Name: f.name, Mode: f.mode, Size: int64(len(f.data)), ModTime: modified,
		}); err != nil {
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
