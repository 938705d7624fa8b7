package cache

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/pkg/errors"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"

	"github.com/tenon-dev/tenon/internal/core/cluster"
)

var (
	coreKind = cluster.Kind{
		Resource: schema.GroupVersionResource{Version: "v1", Resource: "configmaps"}, Namespaced: true,
	}
	customKind = cluster.Kind{
		Resource: schema.GroupVersionResource{Group: "example.org", Version: "v2", Resource: "widgets"},
	}
)

func TestWritePath(t *testing.T) {
	key := func(namespace, name string) types.NamespacedName {
		return types.NamespacedName{Namespace: namespace, Name: name}
	}
	const query = "?fieldManager=m&fieldValidation=Ignore"
	cases := map[string]struct {
		kind cluster.Kind
		w    write
		want string // Empty is a refusal.
	}{
		"Create": {
			coreKind, write{method: http.MethodPost, manager: "m", key: key("team", "a")},
			"/api/v1/namespaces/team/configmaps" + query,
		},
		"Cluster": {
			customKind, write{method: http.MethodPut, manager: "m", key: key("team", "a"), subresource: []string{"status"}},
			"/apis/example.org/v2/widgets/a/status" + query,
		},
		"Apply": {
			customKind, write{
				method: http.MethodPatch, contentType: string(types.ApplyPatchType), manager: "m", key: key("", "a"),
			}, "/apis/example.org/v2/widgets/a" + query + "&force=true",
		},
		"Text": {coreKind, write{method: http.MethodPatch, manager: "a/b&dryRun=All", key: key("t?x", "a#b c")},
			"/api/v1/namespaces/t%3Fx/configmaps/a%23b%20c?fieldManager=a%2Fb%26dryRun%3DAll&fieldValidation=Ignore"},
		"NoName":          {kind: coreKind, w: write{method: http.MethodPatch, key: key("team", "")}},
		"SlashInName":     {kind: coreKind, w: write{method: http.MethodPatch, key: key("team", "a/status")}},
		"DotsAsNamespace": {kind: coreKind, w: write{method: http.MethodPost, key: key("..", "a")}},
	}
	for name, tc := range cases {
		t.Run(name, func(t *testing.T) {
			if got, err := tc.w.path(tc.kind); got != tc.want || (err != nil) != (tc.want == "") {
				t.Errorf("path() = %q, %v, want %q", got, err, tc.want)
			}
		})
	}
}

type warnings []string

func (w *warnings) HandleWarningHeaderWithContext(_ context.Context, _ int, _, text string) {
	*w = append(*w, text)
}

// The sender must treat each answer as client-go's own request builder does.
func TestSenderAgreesWithClientGo(t *testing.T) {
	type answer struct {
		code   int
		header http.Header
		body   string
	}
	plain := http.Header{"Content-Type": {"text/plain"}}
	typed := http.Header{"Content-Type": {"application/json"}, "Warning": {`299 - "deprecated"`}}
	later := http.Header{"Content-Type": {"text/plain"}, "Retry-After": {"0"}}
	cases := map[string][]answer{
		"Success":    {{201, typed, `{"kind":"Widget"}`}},
		"Status":     {{422, typed, `{"kind":"Status","apiVersion":"v1","status":"Failure","message":"bad","reason":"Invalid","details":{"causes":[{"field":"spec"}]},"code":422}`}},
		"Proxy":      {{502, plain, "no upstream\n"}},
		"NotServed":  {{404, plain, "404 page not found"}},
		"Overloaded": {{429, later, "busy"}, {503, later, "busy"}, {200, typed, "{}"}},
		"StaysBusy":  {{429, later, "busy"}},
		"NoRetry":    {{409, later, "conflict"}, {200, typed, "{}"}},
	}
	type outcome struct {
		Requests, Warnings []string
		Reply, Reason      string
		Causes             bool
	}
	for name, answers := range cases {
		t.Run(name, func(t *testing.T) {
			run := func(send func(*rest.Config, *http.Client) ([]byte, error)) (o outcome) {
				server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
					a := answers[min(len(o.Requests), len(answers)-1)]
					body, _ := io.ReadAll(r.Body)
					o.Requests = append(o.Requests, r.Method+" "+r.RequestURI+" "+r.Header.Get("Content-Type")+" "+string(body))
					for name, values := range a.header {
						w.Header()[name] = values
					}
					w.WriteHeader(a.code)
					_, _ = io.WriteString(w, a.body)
				}))
				defer server.Close()
				reply, err := send(&rest.Config{
					Host: server.URL + "/prefix/", QPS: -1, WarningHandlerWithContext: (*warnings)(&o.Warnings),
				}, server.Client())
				if err == nil {
					o.Reply = string(reply)
				}
				_, o.Causes = apierrors.StatusCause(err, "")
				o.Reason = string(apierrors.ReasonForError(err))
				return o
			}
			want := run(func(cfg *rest.Config, client *http.Client) ([]byte, error) {
				api, err := rest.UnversionedRESTClientForConfigAndClient(jsonConfig(cfg), client)
				if err != nil {
					t.Fatal(err)
				}
				return bodyOf(api.Patch(types.MergePatchType).AbsPath("/apis/example.org/v2/widgets/a").
					Param("fieldManager", "m").Param("fieldValidation", "Ignore").Body([]byte("{}")).Do(t.Context()))
			})
			got := run(func(cfg *rest.Config, client *http.Client) ([]byte, error) { return patchWidget(t, cfg, client) })
			if diff := cmp.Diff(want, got); diff != "" {
				t.Errorf("-client-go +sender:\n%s", diff)
			}
		})
	}
}

func patchWidget(t *testing.T, cfg *rest.Config, client *http.Client) ([]byte, error) {
	t.Helper()
	s, err := newSender(cfg, client)
	if err != nil {
		t.Fatal(err)
	}
	var reply bytes.Buffer
	w := write{
		method: http.MethodPatch, contentType: string(types.MergePatchType), manager: "m",
		key: types.NamespacedName{Name: "a"},
	}
	err = s.send(t.Context(), customKind, w, []byte("{}"), &reply)
	return reply.Bytes(), err
}

func TestReplyThatBreaksOffIsATransportError(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Length", "100")
		_, _ = io.WriteString(w, "{")
	}))
	defer server.Close()
	if _, err := patchWidget(t, &rest.Config{Host: server.URL}, server.Client()); !errors.As(err, new(*url.Error)) {
		t.Errorf("got %v, want a *url.Error", err)
	}
}
