// Package registry gives a test a package registry to serve on loopback, and pushes packages to it.
package registry

import (
	"io"
	"log"
	"net/http"
	"testing"

	"github.com/google/go-containerregistry/pkg/registry"

	"github.com/tenon-dev/tenon/internal/xpkg"
	"github.com/tenon-dev/tenon/test/rig"
)

// NewHandler returns an empty registry, which keeps what it is given in memory.
func NewHandler() http.Handler {
	return registry.New(registry.Logger(log.New(io.Discard, "", 0)))
}

// Push pushes a package.yaml, and returns its digest.
func Push(tb testing.TB, client *xpkg.Client, reference, stream string) string {
	tb.Helper()
	p, err := xpkg.Parse([]byte(stream))
	rig.Must(tb, err)
	img, err := xpkg.Build(p, nil)
	rig.Must(tb, err)
	to, err := xpkg.ParseReference(reference)
	rig.Must(tb, err)
	to, err = client.Push(tb.Context(), to, img)
	rig.Must(tb, err)
	return to.Digest
}
