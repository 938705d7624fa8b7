package rig

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/pkg/errors"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
)

const (
	configMap = "/api/v1/namespaces/a/configmaps/b"
	lease     = "/apis/coordination.k8s.io/v1/namespaces/a/leases/b"
)

// proxied returns a proxy for a handler, and a way to send requests through it.
func proxied(
	t *testing.T, h http.HandlerFunc,
) (*Proxy, func(ctx context.Context, method, path string) (*http.Response, error)) {
	t.Helper()
	upstream := httptest.NewServer(h)
	t.Cleanup(upstream.Close)
	p, err := NewProxy(&rest.Config{Host: upstream.URL})
	Must(t, err)
	t.Cleanup(p.Close)
	path := filepath.Join(t.TempDir(), "kubeconfig")
	Must(t, p.WriteKubeconfig(path, "a"))
	cfg, err := clientcmd.BuildConfigFromFlags("", path)
	Must(t, err)
	client, err := rest.HTTPClientFor(cfg)
	Must(t, err)
	return p, func(ctx context.Context, method, path string) (*http.Response, error) {
		req, err := http.NewRequestWithContext(ctx, method, cfg.Host+path, nil)
		Must(t, err)
		return client.Do(req)
	}
}

func TestProxyInjectsFaults(t *testing.T) {
	// The statuses that a client gets for a read of a Lease, a read and two
	// writes, with 0 for none; and how many of the four the server hears.
	for _, c := range []struct {
		fault Fault
		want  []int
		heard int32
	}{
		{Fault{}, []int{200, 200, 200, 200}, 4},
		{Fault{Type: Drop, Count: 2}, []int{200, 0, 0, 200}, 2},
		{Fault{Type: Fail, Count: 1, Status: 503}, []int{200, 503, 200, 200}, 3},
		{Fault{Type: LoseReply, Count: 1}, []int{200, 200, 0, 200}, 4},
		{Fault{Type: Partition, Duration: time.Hour}, []int{0, 0, 0, 0}, 0},
	} {
		t.Run(string(c.fault.Type), func(t *testing.T) {
			var heard atomic.Int32
			//nolint:bodyclose // It returns a function, and no response.
			p, send := proxied(t, func(http.ResponseWriter, *http.Request) { heard.Add(1) })
			p.Inject(c.fault)
			got := make([]int, len(c.want))
			for i, r := range [][2]string{{"GET", lease}, {"GET", configMap}, {"PATCH", configMap}, {"DELETE", configMap}} {
				if reply, err := send(t.Context(), r[0], r[1]); err == nil {
					got[i] = reply.StatusCode
					Must(t, reply.Body.Close())
				}
			}
			if diff := cmp.Diff(c.want, got); diff != "" {
				t.Errorf("statuses (-want +got):\n%s", diff)
			}
			if recorded := len(p.Requests(time.Time{})); heard.Load() != c.heard || recorded != len(got) {
				t.Errorf("the server heard %d requests and the proxy recorded %d, want %d and %d",
					heard.Load(), recorded, c.heard, len(got))
			}
		})
	}
}

func TestProxyHoldsRequestsAndReplies(t *testing.T) {
	for faultType, want := range map[FaultType]int32{Delay: 0, DelayReply: 1} {
		t.Run(string(faultType), func(t *testing.T) {
			var heard atomic.Int32
			//nolint:bodyclose // It returns a function, and no response.
			p, send := proxied(t, func(http.ResponseWriter, *http.Request) { heard.Add(1) })
			p.Inject(Fault{Type: faultType, Count: 1, Duration: time.Hour})
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			ended := make(chan error, 1)
			go func() {
				reply, err := send(ctx, "PATCH", configMap)
				if err == nil {
					err = reply.Body.Close()
				}
				ended <- err
			}()
			Must(t, Await(ctx, "the fault", func(context.Context) (bool, error) { return p.Hits()[faultType] == 1, nil }))
			// A write that is not held gets this long to show it.
			time.Sleep(100 * time.Millisecond)
			if got := heard.Load(); got != want {
				t.Errorf("the server heard %d requests, want %d", got, want)
			}
			cancel()
			if err := <-ended; !errors.Is(err, context.Canceled) {
				t.Errorf("the write ended with %v, want it held until it was given up", err)
			}
		})
	}
}

func TestProxyNamesWhatIsCreated(t *testing.T) {
	for _, format := range []string{runtime.ContentTypeJSON, runtime.ContentTypeProtobuf} {
		info, _ := runtime.SerializerInfoForMediaType(scheme.Codecs.SupportedMediaTypes(), format)
		body, err := runtime.Encode(scheme.Codecs.EncoderForVersion(info.Serializer, corev1.SchemeGroupVersion),
			&corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: "b"}, Data: map[string][]byte{"name": []byte("c")}})
		Must(t, err)
		sent := httptest.NewRequest(http.MethodPost, "/api/v1/namespaces/a/secrets", bytes.NewReader(body))
		r, err := parseRequest(sent)
		Must(t, err)
		forwarded, err := io.ReadAll(sent.Body)
		Must(t, err)
		if r.Name != "b" || !bytes.Equal(forwarded, body) {
			t.Errorf("%s: got the name %q and the body %q, want b and %q", format, r.Name, forwarded, body)
		}
	}
}

func TestProxyHoldsEventsAndCutsWatches(t *testing.T) {
	events := make(chan string, 1)
	//nolint:bodyclose // It returns a function, and no response.
	p, send := proxied(t, func(w http.ResponseWriter, r *http.Request) {
		for http.NewResponseController(w).Flush() == nil {
			select {
			case e := <-events:
				_, _ = fmt.Fprintln(w, e)
			case <-r.Context().Done():
				return
			}
		}
	})
	reply, err := send(t.Context(), "GET", "/api/v1/configmaps?watch=true")
	Must(t, err)
	defer reply.Body.Close() //nolint:errcheck // The watch is cut.
	stream := bufio.NewReader(reply.Body)
	const lag = 100 * time.Millisecond
	start := time.Now()
	p.Inject(Fault{Type: LagWatches, Count: 1, Duration: lag})
	events <- "event"
	if line, err := stream.ReadString('\n'); line != "event\n" || time.Since(start) < lag {
		t.Errorf("got %q, %v after %s; want the event, no sooner than %s", line, err, time.Since(start), lag)
	}
	p.Inject(Fault{Type: CutWatches, Count: 1})
	if _, err := io.ReadAll(stream); err == nil {
		t.Error("the watch ended in good order")
	}
}
