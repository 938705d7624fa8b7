package telemetry

import (
	"context"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/prometheus/client_golang/prometheus"
	collectorpb "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	"google.golang.org/grpc"
	"k8s.io/apimachinery/pkg/types"
)

type traceSink struct {
	collectorpb.UnimplementedTraceServiceServer
	url string
}

func startCollector(t *testing.T) *traceSink {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	sink, server := &traceSink{url: "http://" + listener.Addr().String()}, grpc.NewServer()
	collectorpb.RegisterTraceServiceServer(server, sink)
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(server.Stop)
	return sink
}

func newRecorder(t testing.TB, o Options) *Recorder {
	t.Helper()
	r, err := New(t.Context(), o)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func scrape(r *Recorder) string {
	w := httptest.NewRecorder()
	r.Handler(prometheus.NewRegistry()).ServeHTTP(w, httptest.NewRequest(http.MethodGet, "/metrics", nil))
	return w.Body.String()
}

func expectLines(t *testing.T, r *Recorder, lines ...string) {
	t.Helper()
	for _, line := range lines {
		if text := scrape(r); !strings.Contains(text, line+"\n") {
			t.Errorf("no line %s in:\n%s", line, text)
		}
	}
}

func TestSeriesGoWithTheLastLoopOfTheirKind(t *testing.T) {
	r, leading := newRecorder(t, Options{}), false
	r.ReportLoops(func() bool { return leading })
	newLoop := func() *Loop {
		return &Loop{Kind: "Widget", Family: Claims, Depth: func() int { return 2 }, CountByState: func() []StateCount {
			return []StateCount{{State: "ready", Count: 3}}
		}}
	}
	l := newLoop()
	remove, removeOther := r.Add(l), r.Add(newLoop())
	if text := scrape(r); strings.Contains(text, "Widget") {
		t.Errorf("a standby reports:\n%s", text)
	}

	leading = true
	ctx, end := l.Pass(t.Context(), types.NamespacedName{Name: "a"})
	_, endStep := l.Step(ctx, "render", "fn")
	endStep(Failed)
	SkippedWrite(ctx)
	end(Succeeded)
	expectLines(t, r, `tenon_claims{kind="Widget",state="ready"} 3`, `tenon_queue_depth{kind="Widget"} 4`)
	removeOther()
	expectLines(t, r, `tenon_passes_total{kind="Widget",result="success"} 1`, `tenon_step_errors_total{function="fn",kind="Widget"} 1`)
	remove()
	if text := scrape(r); strings.Contains(text, "Widget") {
		t.Errorf("series are left:\n%s", text)
	}
}

func TestTransportCountsOnlyAcceptedWritesAsMade(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		if req.Header.Get("traceparent") != "" {
			t.Error("a trace was sent while traces are off")
		}
		switch req.URL.Path {
		case "/conflict":
			w.WriteHeader(http.StatusConflict)
		case "/lost":
			panic(http.ErrAbortHandler)
		}
	}))
	defer server.Close()
	r, l := newRecorder(t, Options{}), &Loop{Kind: "Widget"}
	defer r.Add(l)()
	pass, _ := l.Pass(t.Context(), types.NamespacedName{})
	send := func(ctx context.Context, method, path string) {
		req, _ := http.NewRequestWithContext(ctx, method, server.URL+path, nil)
		if response, err := r.Transport(server.Client().Transport).RoundTrip(req); err == nil {
			_ = response.Body.Close()
		}
	}
	send(pass, http.MethodPatch, "/")
	send(pass, http.MethodPatch, "/?dryRun=All")
	send(pass, http.MethodPut, "/conflict")
	send(pass, http.MethodPost, "/lost")
	send(pass, http.MethodGet, "/?watch=true")
	send(t.Context(), http.MethodDelete, "/")
	expectLines(t, r, `tenon_writes_total{kind="Widget",result="made"} 1`,
		`tenon_api_requests_total{code="200",verb="patch"} 2`, `tenon_api_requests_total{code="409",verb="update"} 1`,
		`tenon_api_requests_total{code="none",verb="create"} 1`, `tenon_api_requests_total{code="200",verb="watch"} 1`,
		`tenon_api_requests_total{code="200",verb="delete"} 1`)
}

// BenchmarkPass measures what a pass with one step and five resources pays while traces are off.
func BenchmarkPass(b *testing.B) {
	l := &Loop{Kind: "XDatabase.platform.example.org"}
	defer newRecorder(b, Options{}).Add(l)()
	b.ReportAllocs()
	for b.Loop() {
		ctx, end := l.Pass(b.Context(), types.NamespacedName{})
		_, endStep := l.Step(ctx, "render", "function-patch-and-transform")
		endStep(Succeeded)
		for range 5 {
			SkippedWrite(ctx)
		}
		end(Succeeded)
	}
}
