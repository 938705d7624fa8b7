package e2e

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/pkg/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/xpkg"
	"github.com/tenon-dev/tenon/test/registry"
)

// A packageRegistry is a server on loopback that answers for every registry's name, so that no engine reaches another.
// The server starts with the first push, and outlives that test, since tests share clusters.
type packageRegistry struct {
	server   atomic.Pointer[httptest.Server]
	start    sync.Once
	down     atomic.Bool
	requests atomic.Int64
}

func (r *packageRegistry) RoundTrip(req *http.Request) (*http.Response, error) {
	r.requests.Add(1)
	server := r.server.Load()
	if server == nil || r.down.Load() {
		return nil, errors.New("the registry is down")
	}
	sent := req.Clone(req.Context())
	sent.URL.Scheme, sent.URL.Host = "http", server.Listener.Addr().String()
	response, err := server.Client().Transport.RoundTrip(sent)
	if err == nil {
		response.Request = req
	}
	return response, err
}

// push publishes a package under example.org, and returns its digest. spec is that of its metadata.
func (f *fixture) push(kind, name, spec string, objects ...string) string {
	f.t.Helper()
	f.registry.start.Do(func() { f.registry.server.Store(httptest.NewServer(registry.NewHandler())) })
	client := &xpkg.Client{Keychain: authn.NewMultiKeychain(), Transport: &f.registry}
	return registry.Push(f.t, client, "example.org/"+name, f.packageStream(kind, spec, objects...))
}

func (f *fixture) packageStream(kind, spec string, objects ...string) string {
	meta := `{apiVersion: meta.pkg.crossplane.io/v1, kind: ` + kind + `, metadata: {name: inner}, spec: {` + spec + `}}`
	return f.expand(strings.Join(append([]string{meta}, objects...), "\n---\n"))
}

// putPackage applies a package from example.org.
func (f *fixture) putPackage(kind, name, from string, spec ...string) ref {
	f.t.Helper()
	return f.put(`{apiVersion: pkg.crossplane.io/v1, kind: ` + kind + `, metadata: {name: ` + name + `},
  spec: {package: "example.org/` + from + `", ` + strings.Join(spec, ", ") + `}}`)
}

func packageRef(kind, name string) ref {
	return ref{APIVersion: "pkg.crossplane.io/v1", Kind: kind, Name: name}
}

func revisionRef(pkg ref, digest string) ref {
	return packageRef(pkg.Kind+"Revision", xpkg.RevisionName(pkg.Name, digest))
}

var lockRef = ref{APIVersion: "pkg.crossplane.io/v1beta1", Kind: "Lock", Name: "lock"}

// crdOf returns partCRD under another name, whose plural ends in a plain s.
func crdOf(kind string) string {
	return strings.NewReplacer("parts", strings.ToLower(kind)+"s", "Part", kind).Replace(partCRD)
}

func (f *fixture) crdRef(plural string) ref {
	return ref{APIVersion: "apiextensions.k8s.io/v1", Kind: "CustomResourceDefinition", Name: plural + "." + f.group}
}

func (f *fixture) mrdRef(plural string) ref {
	return ref{
		APIVersion: "apiextensions.crossplane.io/v1alpha1", Kind: "ManagedResourceDefinition", Name: plural + "." + f.group,
	}
}

// installed checks that the package's current spec is in effect.
var installed = currentlyTrue("Installed")

func controlledBy(owner ref) check {
	return func(o *Object) error {
		if got := metav1.GetControllerOf(o); got == nil || got.Kind != owner.Kind || got.Name != owner.Name {
			return errors.Errorf("its controller is %v, want %s", got, owner)
		}
		return nil
	}
}

// lacks checks that a text is nowhere in an object's JSON.
func lacks(text string) check {
	return func(o *Object) error {
		encoded, err := o.MarshalJSON()
		if err == nil && strings.Contains(string(encoded), text) {
			err = errors.Errorf("it has %s", text)
		}
		return err
	}
}

// notInstalled checks that the package's current spec is not in effect, and why.
func notInstalled(texts ...string) check {
	return func(o *Object) error {
		if c := object.ConditionOf(o.Object, "Installed"); c.ObservedGeneration != o.GetGeneration() {
			return errors.Errorf("Installed is for generation %d", c.ObservedGeneration)
		}
		return condition("Installed", "False", texts...)(o)
	}
}

// startPods does what a node would, once the revision has a Deployment.
func (f *fixture) startPods(revision ref) ref {
	f.t.Helper()
	deployment := runtimeRef("Deployment", "tenon-system", revision.Name)
	f.await(f.t, deployment)
	f.markAvailable(deployment)
	return deployment
}

func (f *fixture) markAvailable(deployment ref) {
	f.t.Helper()
	f.patch(f.t, deployment, `status: {observedGeneration: 1, replicas: 1, updatedReplicas: 1, readyReplicas: 1, availableReplicas: 1}`, "status")
}

// deleteOnceAllowed waits for a guard to be lifted.
func (f *fixture) deleteOnceAllowed(r ref) {
	f.t.Helper()
	eventually(f.t, func() error { return f.tryDelete(f.t, r, metav1.DeletePropagationBackground) })
}

// withPackages starts a parallel test with a cluster of its own, since all of a cluster's packages are solved together.
func withPackages(t *testing.T) *fixture {
	t.Helper()
	t.Parallel()
	return newCluster(t).fixture(t)
}
