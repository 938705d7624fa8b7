package xpkg

import (
	"cmp"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"time"

	v1 "github.com/google/go-containerregistry/pkg/v1"
)

// maxCacheBytes bounds the cached packages. The one that was pulled last is kept whatever its size.
const maxCacheBytes = 512 << 20

// cacheEntry matches the files that keep writes, finished or not. The folder may hold others.
var cacheEntry = regexp.MustCompile(`^[0-9a-f]{64}\.yaml\d*$`)

func (c *Client) cacheFile(digest string) string {
	hash, _ := v1.NewHash(digest) // It has been parsed before.
	return filepath.Join(c.CacheDir, hash.Hex+".yaml")
}

// Cached returns nil if the cache lacks the package, or its copy is damaged.
func (c *Client) Cached(digest string) *Package {
	if c.CacheDir == "" || digest == "" {
		return nil
	}
	stream, _ := os.ReadFile(c.cacheFile(digest))
	p, _ := Parse(stream)
	if p != nil {
		p.Digest = digest
		_ = os.Chtimes(c.cacheFile(digest), time.Time{}, time.Now()) // A cache that is read-only is not pruned either.
	}
	return p
}

// keep writes to the cache in one step, since other commands may be reading it.
func (c *Client) keep(digest string, stream []byte) error {
	if c.CacheDir == "" {
		return nil
	}
	if err := os.MkdirAll(c.CacheDir, 0o700); err != nil {
		return err
	}
	c.pruneCache(maxCacheBytes - int64(len(stream)))
	file, err := os.CreateTemp(c.CacheDir, filepath.Base(c.cacheFile(digest)))
	if err != nil {
		return err
	}
	defer os.Remove(file.Name()) //nolint:errcheck // It is gone if all went well.
	_, err = file.Write(stream)
	if err := cmp.Or(err, file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), c.cacheFile(digest))
}

// pruneCache removes the packages that were used longest ago, until the rest fit in so many bytes.
func (c *Client) pruneCache(room int64) {
	entries, _ := os.ReadDir(c.CacheDir) // The write that follows reports a folder that cannot be used.
	var files []fs.FileInfo
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && cacheEntry.MatchString(entry.Name()) {
			files = append(files, info)
		}
	}
	slices.SortFunc(files, func(a, b fs.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	for _, file := range files {
		if room -= file.Size(); room < 0 {
			_ = os.Remove(filepath.Join(c.CacheDir, file.Name())) // Another command may have been first.
		}
	}
}
