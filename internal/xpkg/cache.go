package xpkg

import (
	"cmp"
	"os"
	"path/filepath"

	v1 "github.com/google/go-containerregistry/pkg/v1"
)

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
	}
	return p
}

// keep writes to the cache in one step, since other commands may be reading it. It removes nothing to make room:
// any file may be the only copy of a package that has, or will have, the pull policy Never.
func (c *Client) keep(digest string, stream []byte) error {
	if c.CacheDir == "" {
		return nil
	}
	if err := os.MkdirAll(c.CacheDir, 0o700); err != nil {
		return err
	}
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
