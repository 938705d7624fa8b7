// Package livetest tests internal/kube and the packages under it against a real API
// server, so that their other tests need not link one.
package livetest

import (
	"fmt"
	"net/http"
	"os"
	"sync/atomic"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/pkg/errors"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"

	"github.com/tenon-dev/tenon/internal/controlplane"
	"github.com/tenon-dev/tenon/internal/controlplane/controlplanetest"
	"github.com/tenon-dev/tenon/internal/kube"
)

var cp *controlplane.ControlPlane

func TestMain(m *testing.M) { os.Exit(controlplanetest.Main(m, &cp)) }

var configMaps = corev1.SchemeGroupVersion.WithResource("configmaps")

// A counter counts the requests that pass through it.
type counter struct {
	next     http.RoundTripper
	requests *atomic.Int64
}

func (c counter) RoundTrip(r *http.Request) (*http.Response, error) {
	c.requests.Add(1)
	return c.next.RoundTrip(r)
}

// connect returns a client that acts as user, or as the administrator if user is empty.
func connect(t *testing.T, user string) (*kube.Client, *atomic.Int64) {
	t.Helper()
	cfg, requests := rest.CopyConfig(cp.Config()), &atomic.Int64{}
	cfg.Impersonate.UserName = user
	cfg.Wrap(func(next http.RoundTripper) http.RoundTripper { return counter{next, requests} })
	c, err := kube.New(cfg)
	if err != nil {
		t.Fatal(err)
	}
	return c, requests
}

func TestList(t *testing.T) {
	c, requests := connect(t, "")
	for i := range 501 {
		o := &unstructured.Unstructured{}
		o.SetName(fmt.Sprintf("listed-%03d", i))
		o.SetLabels(map[string]string{"test": "list"})
		if _, err := c.Dynamic.Resource(configMaps).Namespace("default").Create(t.Context(), o,
			metav1.CreateOptions{}); err != nil {
			t.Fatal(err)
		}
	}
	for name, tc := range map[string]struct {
		query             kube.Query
		objects, requests int
	}{
		"at once":         {kube.Query{Resource: configMaps, Labels: "test=list"}, 501, 1},
		"paged":           {kube.Query{Resource: configMaps, Namespace: "default", Labels: "test=list", Paged: true}, 501, 2},
		"other namespace": {kube.Query{Resource: configMaps, Namespace: "other", Labels: "test=list"}, 0, 1},
		"by name":         {kube.ByName(configMaps, "listed-007"), 1, 1},
		"not served": {
			kube.Query{Resource: schema.GroupVersionResource{Group: "no.example.org", Version: "v1", Resource: "as"}}, 0, 1,
		},
	} {
		requests.Store(0)
		typed, err := kube.ListAs[corev1.ConfigMap](t.Context(), c, tc.query)
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		partial, err := c.ListMetadata(t.Context(), tc.query)
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		want, got := []int{tc.objects, tc.objects, 2 * tc.requests}, []int{len(typed), len(partial), int(requests.Load())}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%s: objects, metadata and requests, -want +got:\n%s", name, diff)
		}
		if len(typed) > 0 && typed[0].GroupVersionKind() != corev1.SchemeGroupVersion.WithKind("ConfigMap") {
			t.Errorf("%s: an item has the type %v", name, typed[0].TypeMeta)
		}
	}
}

func TestUserWithoutRightsDiscoversButCannotList(t *testing.T) {
	c, requests := connect(t, "nobody")
	for _, word := range []string{"cm", "configmap", "ConfigMap", "configmaps.v1."} {
		if kind, err := c.Resolve(t.Context(), word, nil); err != nil || kind.Resource != configMaps {
			t.Errorf("%s resolves to %v, %v", word, kind.Resource, err)
		}
	}
	if n := requests.Load(); n != 2 {
		t.Errorf("discovery took %d requests, want 2", n)
	}
	if _, err := c.List(t.Context(), kube.Query{Resource: configMaps}); !apierrors.IsForbidden(err) {
		t.Errorf("got %v, want a refusal", err)
	}
	_, err := c.ServedKind(t.Context(), corev1.SchemeGroupVersion.WithKind("ConfigMop"))
	if notServed := new(kube.NotServedError); !errors.As(err, &notServed) {
		t.Errorf("got %v, want a NotServedError", err)
	}
}
