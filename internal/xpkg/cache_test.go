package xpkg

import (
	"os"
	"path/filepath"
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

func TestCacheDropsWhatWasUsedLongestAgo(t *testing.T) {
	r := newRegistry(t)
	notes := filepath.Join(r.CacheDir, "notes.yaml")
	expectError(t, os.WriteFile(notes, []byte("a: b"), 0o600), "")
	expectError(t, os.Chtimes(notes, time.Time{}, time.Unix(1, 0)), "")
	pull := func(name string) string {
		return must(r.Pull(t.Context(), r.push("acme/"+name+":v1", metaOf(Provider, name, "")))).Digest
	}
	a, b := pull("a"), pull("b")
	for i, digest := range []string{a, b} {
		expectError(t, os.Chtimes(r.cacheFile(digest), time.Time{}, time.Unix(int64(i+2), 0)), "")
	}
	r.Cached(a)
	expectError(t, os.Truncate(r.cacheFile(b), maxCacheBytes), "")
	expectError(t, os.Chtimes(r.cacheFile(b), time.Time{}, time.Unix(3, 0)), "")
	c := pull("c")

	got := map[string]bool{}
	for _, file := range must(filepath.Glob(filepath.Join(r.CacheDir, "*"))) {
		got[file] = true
	}
	if diff := cmp.Diff(map[string]bool{r.cacheFile(a): true, r.cacheFile(c): true, notes: true}, got); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}
