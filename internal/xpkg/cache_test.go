package xpkg

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

func TestPullNeedsNoCache(t *testing.T) {
	r := newRegistry(t)
	r.CacheDir = filepath.Join(r.CacheDir, "a-file")
	expectError(t, os.WriteFile(r.CacheDir, nil, 0o600), "")
	_, err := r.Pull(t.Context(), r.push("acme/a:v1", metaOf(Provider, "a", "")))
	expectError(t, err, "")
}

func TestAPullRemovesNothingFromTheCache(t *testing.T) {
	r := newRegistry(t)
	pull := func(name string) string {
		return r.cacheFile(must(r.Pull(t.Context(), r.push("acme/"+name+":v1", metaOf(Provider, name, "")))).Digest)
	}
	pulled, seeded := pull("a"), r.cacheFile("sha256:"+strings.Repeat("0", 64))
	expectError(t, os.WriteFile(seeded, nil, 0o600), "")
	expectError(t, os.Truncate(seeded, 1<<30), "")
	for _, file := range []string{pulled, seeded} {
		expectError(t, os.Chtimes(file, time.Time{}, time.Unix(1, 0)), "")
	}
	want := []string{pulled, seeded, pull("b")}
	slices.Sort(want)
	if diff := cmp.Diff(want, must(filepath.Glob(filepath.Join(r.CacheDir, "*")))); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}
