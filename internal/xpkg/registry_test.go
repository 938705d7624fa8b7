package xpkg

import (
	"bytes"
	"crypto/x509"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func expectError(t *testing.T, err error, want string) {
	t.Helper()
	if (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
		t.Fatalf("the error is %v, want %q", err, want)
	}
}

type keychain struct{ authn.Authenticator }

func (k keychain) Resolve(authn.Resource) (authn.Authenticator, error) { return k.Authenticator, nil }

// A testRegistry is a registry on loopback, with a client for it.
type testRegistry struct {
	*Client
	t        *testing.T
	server   *httptest.Server
	host     string
	requests atomic.Int64
	// intercept, if set, may answer in the registry's place.
	intercept atomic.Pointer[func(http.ResponseWriter, *http.Request) bool]
}

func newRegistry(t *testing.T) *testRegistry {
	t.Helper()
	quiet := log.New(io.Discard, "", 0)
	r, handler := &testRegistry{t: t}, registry.New(registry.Logger(quiet))
	r.server = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		r.requests.Add(1)
		if intercept := r.intercept.Load(); intercept == nil || !(*intercept)(w, req) {
			handler.ServeHTTP(w, req)
		}
	}))
	r.server.Config.ErrorLog = quiet
	r.server.StartTLS()
	t.Cleanup(r.server.Close)
	r.host = r.server.Listener.Addr().String()
	r.Client = &Client{Keychain: keychain{authn.Anonymous}, Authorities: x509.NewCertPool(), CacheDir: t.TempDir()}
	r.Authorities.AddCert(r.server.Certificate())
	return r
}

func (r *testRegistry) ref(name string) Reference { return must(ParseReference(r.host + "/" + name)) }

func (r *testRegistry) push(name, stream string) Reference {
	return must(r.Push(r.t.Context(), r.ref(name), must(Build(must(Parse([]byte(stream))), nil))))
}

// pushAsIs does not check that the image is a package.
func (r *testRegistry) pushAsIs(name string, img remote.Taggable) {
	expectError(r.t, remote.Push(must(r.ref(name).image()), img, r.options(r.t.Context())...), "")
}

func metaOf(kind Kind, name, spec string) string {
	return fmt.Sprintf("{apiVersion: %s/v1, kind: %s, metadata: {name: %s}, spec: {%s}}\n", MetaGroup, kind, name, spec)
}

func file(name, content string) mutate.Addendum {
	return mutate.Addendum{Layer: must(layerOf(name, 0o644, []byte(content)))}
}

func base(layer mutate.Addendum) mutate.Addendum {
	layer.Annotations = map[string]string{layerAnnotation: baseLayer}
	return layer
}

func imageOf(layers ...mutate.Addendum) v1.Image { return must(mutate.Append(empty.Image, layers...)) }

func TestPullFindsThePackageInAnImage(t *testing.T) {
	r := newRegistry(t)
	named := func(name string) mutate.Addendum { return file(streamFile, metaOf(Provider, name, "")) }
	platform := func(architecture string) mutate.IndexAddendum {
		return mutate.IndexAddendum{
			Add:        imageOf(named(architecture)),
			Descriptor: v1.Descriptor{Platform: &v1.Platform{OS: "linux", Architecture: architecture}},
		}
	}
	for name, c := range map[string]struct {
		image     remote.Taggable
		want, err string
	}{
		"base":      {image: imageOf(base(named("a")), named("b")), want: "a"},
		"flattened": {image: imageOf(named("a"), named("b"), file("other", "")), want: "b"},
		"absolute":  {image: imageOf(base(file("/"+streamFile, metaOf(Provider, "a", "")))), want: "a"},
		"index":     {image: mutate.AppendManifests(empty.Index, platform("arm64"), platform("amd64")), want: "amd64"},
		"two-bases": {image: imageOf(base(named("a")), base(named("b"))), err: "only one may be"},
		"deleted":   {image: imageOf(named("a"), file(".wh."+streamFile, "")), err: "is not a package"},
		"nested":    {image: imageOf(base(file("etc/"+streamFile, metaOf(Provider, "a", "")))), err: "is not a package"},
		"no-meta":   {image: imageOf(file(streamFile, "kind: A")), err: "has no object of the group"},
		"not-yaml":  {image: imageOf(file(streamFile, metaOf(Provider, "a", "")+"---\n[")), err: "document 2 of"},
	} {
		t.Run(name, func(t *testing.T) {
			r.pushAsIs(name+":v1", c.image)
			p, err := r.Pull(t.Context(), r.ref(name+":v1"))
			if expectError(t, err, c.err); err == nil && p.Meta.Name != c.want {
				t.Errorf("it pulled %s, want %s", p.Meta.Name, c.want)
			}
		})
	}
}

func TestPullSaysWhyItFails(t *testing.T) {
	private := func(w http.ResponseWriter, req *http.Request) bool {
		if _, password, _ := req.BasicAuth(); password == "right" {
			return false
		}
		w.Header().Set("WWW-Authenticate", "Basic")
		w.WriteHeader(http.StatusUnauthorized)
		return true
	}
	login := func(password string) func(*testRegistry) {
		return func(r *testRegistry) {
			r.intercept.Store(&private)
			r.Keychain = keychain{&authn.Basic{Username: "ci", Password: password}}
		}
	}
	for name, c := range map[string]struct {
		prepare  func(*testRegistry)
		ref, err string
	}{
		"a missing tag":        {ref: "acme/a:v2", err: "the registry does not have it"},
		"no version":           {ref: "acme/a", err: "it has no version"},
		"the right password":   {login("right"), "acme/a:v1", ""},
		"a wrong password":     {login("wrong"), "acme/a:v1", "denies access"},
		"an unknown authority": {func(r *testRegistry) { r.Authorities = x509.NewCertPool() }, "acme/a:v1", "authority"},
		"a layer that stops halfway": {func(r *testRegistry) {
			stall := func(w http.ResponseWriter, req *http.Request) bool {
				if strings.Contains(req.URL.Path, "/blobs/") {
					w.(http.Flusher).Flush()
					<-req.Context().Done()
				}
				return strings.Contains(req.URL.Path, "/blobs/")
			}
			r.intercept.Store(&stall)
			r.stallTimeout = time.Second
		}, "acme/a:v1", "has sent nothing for 1s"},
		"a proxy's page": {func(r *testRegistry) {
			page := func(w http.ResponseWriter, _ *http.Request) bool {
				http.Error(w, "<html>Request 81f3 was blocked</html>", http.StatusNotAcceptable)
				return true
			}
			r.intercept.Store(&page)
		}, "acme/a:v1", "the registry answers 406 Not Acceptable"},
		"a layer that is not the one named": {func(r *testRegistry) {
			other := must(io.ReadAll(must(file(streamFile, metaOf(Provider, "b", "")).Layer.Compressed())))
			swap := func(w http.ResponseWriter, req *http.Request) bool {
				if strings.Contains(req.URL.Path, "/blobs/") {
					w.(http.Flusher).Flush() // Without a length, only the digest can tell.
					_, _ = io.Copy(w, bytes.NewReader(other))
				}
				return strings.Contains(req.URL.Path, "/blobs/")
			}
			r.intercept.Store(&swap)
		}, "acme/a:v1", "error verifying"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRegistry(t)
			r.push("acme/a:v1", metaOf(Provider, "a", ""))
			if c.prepare != nil {
				c.prepare(r)
			}
			_, err := r.Pull(t.Context(), r.ref(c.ref))
			expectError(t, err, c.err)
			if cached := must(os.ReadDir(r.CacheDir)); (len(cached) == 0) != (err != nil) {
				t.Errorf("the cache has %v", cached)
			}
		})
	}
}

func TestPlainHTTPIsOnlyForLoopback(t *testing.T) {
	// With no transport behind it, a request that is let through panics and goes nowhere.
	req := httptest.NewRequest(http.MethodGet, "http://registry.invalid/v2/", nil)
	_, err := httpsOnly{}.RoundTrip(req) //nolint:bodyclose // There is none.
	expectError(t, err, "only a registry on loopback")
}

func TestPullUsesTheCache(t *testing.T) {
	r := newRegistry(t)
	var downloads []string
	r.Pulling = func(ref Reference) { downloads = append(downloads, ref.Tag) }
	pull := func(ref Reference) string { return must(r.Pull(t.Context(), ref)).Meta.Name }

	pinned, tag := r.push("acme/a:v1", metaOf(Provider, "first", "")), r.ref("acme/a:v1")
	got := []string{pull(tag), pull(tag)}
	r.push("acme/a:v1", metaOf(Provider, "moved", ""))
	got = append(got, pull(tag))
	before := r.requests.Load()
	if got = append(got, pull(pinned)); r.requests.Load() != before {
		t.Error("a cached digest needed the registry")
	}
	for _, cached := range must(filepath.Glob(filepath.Join(r.CacheDir, "*"))) {
		expectError(t, os.WriteFile(cached, []byte("["), 0o600), "")
	}
	got = append(got, pull(pinned))

	if diff := cmp.Diff([]string{"first", "first", "moved", "first", "first"}, got); diff != "" {
		t.Error(diff)
	}
	if len(downloads) != 3 {
		t.Errorf("there were %d downloads, want one for each digest and one for the damaged copy", len(downloads))
	}
}
