// Package registry gives a test a package registry to serve on loopback, and pushes packages to it.
package registry

import (
	"context"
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
	digest, err := Publish(tb.Context(), client, reference, stream)
	rig.Must(tb, err)
	return digest
}

// Publish is Push outside a test.
func Publish(ctx context.Context, client *xpkg.Client, reference, stream string) (digest string, _ error) {
	p, err := xpkg.Parse([]byte(stream))
	if err != nil {
		return "", err
	}
	img, err := xpkg.Build(p, nil)
	if err != nil {
		return "", err
	}
	to, err := xpkg.ParseReference(reference)
	if err != nil {
		return "", err
	}
	to, err = client.Push(ctx, to, img)
	return to.Digest, err
}
