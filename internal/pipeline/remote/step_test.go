package remote

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	fnv1 "github.com/crossplane/function-sdk-go/proto/v1"
	"github.com/google/go-cmp/cmp"
	"github.com/pkg/errors"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/testing/protocmp"
	"k8s.io/apimachinery/pkg/util/validation/field"

	v1 "github.com/tenon-dev/tenon/apis/apiextensions/v1"
	"github.com/tenon-dev/tenon/internal/pipeline/step"
)

type handler func(ctx context.Context, req *fnv1.RunFunctionRequest) (*fnv1.RunFunctionResponse, error)

// A rig is a server on loopback, and a step that calls it.
type rig struct {
	fnv1.UnimplementedFunctionRunnerServiceServer

	handle handler
	calls  atomic.Int64
	server *grpc.Server
	route  Route
	pool   *Pool
	step   step.Step
}

var errBusy = errors.New("busy")

func (r *rig) RunFunction(ctx context.Context, req *fnv1.RunFunctionRequest) (*fnv1.RunFunctionResponse, error) {
	r.calls.Add(1)
	return r.handle(ctx, req)
}

func newRig(t *testing.T, handle handler) *rig {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	r := &rig{handle: handle, server: grpc.NewServer(), route: Route{Address: listener.Addr().String(), Fix: "start it"}}
	fnv1.RegisterFunctionRunnerServiceServer(r.server, r)
	go func() { _ = r.server.Serve(listener) }()
	r.pool = NewPool(Options{
		Busy:  errBusy,
		Yield: func(context.Context) func() { return func() {} },
		Schema: func(_ context.Context, _ step.Reader, _, kind string) (step.Object, error) {
			return map[string]step.Object{"Known": {"type": "object"}}[kind], nil
		},
	})
	t.Cleanup(func() { r.pool.Close(); r.server.Stop() })
	r.pool.Set("fn", r.route)
	r.step = r.pool.Compile(&v1.PipelineStep{Step: "s", FunctionRef: v1.FunctionReference{Name: "fn"}},
		field.NewPath("spec"), &step.Report{})
	return r
}

func (r *rig) run(ctx context.Context, composite step.Object) (*step.State, error) {
	state := step.NewState()
	return state, r.step.Run(ctx, &step.Request{
		Composite: composite, Reader: world{"a": {"kind": "A"}}, Required: map[string][]step.Object{"listed": {}},
	}, state)
}

func always(t *testing.T, response string) handler {
	t.Helper()
	rsp := parse(t, &fnv1.RunFunctionResponse{}, response)
	return func(context.Context, *fnv1.RunFunctionRequest) (*fnv1.RunFunctionResponse, error) { return rsp, nil }
}

func hang(ctx context.Context, _ *fnv1.RunFunctionRequest) (*fnv1.RunFunctionResponse, error) {
	<-ctx.Done()
	return nil, ctx.Err()
}

func TestRequirementsAreAnswered(t *testing.T) {
	var last atomic.Pointer[fnv1.RunFunctionRequest]
	ask := always(t, `{"context": {"seen": true}, "desired": {"resources": {"r": {}}}, "results": [{"message": "once"}], "requirements": {
		"resources": {"named": {"matchName": "a"}, "absent": {"matchName": "z"}},
		"extraResources": {"old": {"matchLabels": {"labels": {"name": "a"}}}},
		"schemas": {"known": {"kind": "Known"}, "unknown": {"kind": "Unknown"}}}}`)
	r := newRig(t, func(ctx context.Context, req *fnv1.RunFunctionRequest) (*fnv1.RunFunctionResponse, error) {
		last.Store(req)
		return ask(ctx, req)
	})
	state, err := r.run(t.Context(), nil)
	if err != nil || r.calls.Load() != 2 || len(state.Results) != 1 {
		t.Fatalf("%v, after %d calls, with results %v", err, r.calls.Load(), state.Results)
	}
	want := parse(t, &fnv1.RunFunctionRequest{}, `{"context": {"seen": true}, "desired": {},
		"requiredResources": {"named": {"items": [{"resource": {"kind": "A"}}]}, "absent": {}, "listed": {}},
		"extraResources": {"old": {"items": [{"resource": {"kind": "A"}}]}},
		"requiredSchemas": {"known": {"openapiV3": {"type": "object"}}, "unknown": {}}}`)
	if diff := cmp.Diff(want, last.Load(), protocmp.Transform(),
		protocmp.IgnoreFields(want, "meta", "observed")); diff != "" {
		t.Error(diff)
	}
}

func TestFailures(t *testing.T) {
	fail := func(code codes.Code, message string) handler {
		return func(context.Context, *fnv1.RunFunctionRequest) (*fnv1.RunFunctionResponse, error) {
			return nil, status.Error(code, fmt.Sprintf(message, rand.IntN(65536)))
		}
	}
	restless := func(context.Context, *fnv1.RunFunctionRequest) (*fnv1.RunFunctionResponse, error) {
		return &fnv1.RunFunctionResponse{
			Requirements: &fnv1.Requirements{Schemas: map[string]*fnv1.SchemaSelector{fmt.Sprint(rand.Int64()): {}}},
		}, nil
	}
	for name, tc := range map[string]struct {
		handle    handler
		prepare   func(r *rig)
		composite step.Object
		want      string
	}{
		"fatal":         {handle: always(t, `{"results": [{"severity": "SEVERITY_FATAL", "message": "no region"}]}`), want: "fatal result: no region"},
		"restless":      {handle: restless, want: "after 6 calls"},
		"empty name":    {handle: always(t, `{"requirements": {"resources": {"r": {"matchName": ""}}}}`), want: "the name is empty"},
		"own error":     {handle: fail(codes.Internal, "read tcp 10.0.0.1:%d->10.0.0.2:443: reset"), want: `"fn" failed (Internal: read tcp 10.0.0.2:443: reset)`},
		"cancelled":     {handle: fail(codes.Canceled, "[::1]:%d->x"), want: "(Canceled: x)"},
		"other service": {handle: fail(codes.Unimplemented, "%d"), want: "does not serve RunFunction"},
		"stopped": {prepare: func(r *rig) {
			r.server.Stop()
			r.route.Timeout = 300 * time.Millisecond
		}, want: "start it"},
		"hanging": {handle: hang, prepare: func(r *rig) {
			r.route.Timeout = 50 * time.Millisecond
		}, want: "tenon.dev/timeout from 50ms"},
		"no pods":       {prepare: func(r *rig) { r.route.Problem = "no pods" }, want: `"fn" cannot be called: no pods`},
		"bad keys":      {prepare: func(r *rig) { r.route.Key = "x" }, want: "not valid PEM"},
		"server's size": {composite: step.Object{"v": strings.Repeat("x", 5<<20)}, want: "too large"},
		"request size": {
			composite: step.Object{"v": strings.Repeat("x", MaxMessageBytes)}, want: "above the limit of 16 MiB",
		},
		"response size": {handle: always(t, `{"context": {"v": "`+strings.Repeat("x", MaxMessageBytes)+`"}}`), want: "too large"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, tc.handle)
			if tc.prepare != nil {
				tc.prepare(r)
				r.pool.Set("fn", r.route)
			}
			_, first := r.run(t.Context(), tc.composite)
			_, second := r.run(t.Context(), tc.composite)
			if first == nil || !strings.Contains(first.Error(), tc.want) || errors.Is(first, context.Canceled) ||
				fmt.Sprint(second) != first.Error() {
				t.Errorf("got %v and then %v; want %q twice", first, second, tc.want)
			}
		})
	}
}

func TestAnAnswerHoldsForItsTTL(t *testing.T) {
	r := newRig(t, always(t, `{"meta": {"ttl": "1000s"}}`))
	for i, tc := range []struct {
		size, version string
		calls         int64
	}{{"small", "", 1}, {"small", "", 1}, {"large", "", 2}, {"large", "", 2}, {"large", "new", 3}} {
		r.route.Version = tc.version
		r.pool.Set("fn", r.route)
		state, err := r.run(t.Context(), step.Object{"size": tc.size})
		if err != nil || r.calls.Load() != tc.calls || state.TTL < 800*time.Second || state.TTL > 1100*time.Second {
			t.Fatalf("run %d: %v, after %d calls, with TTL %s", i, err, r.calls.Load(), state.TTL)
		}
	}

	r = newRig(t, always(t, `{}`))
	for range 2 {
		if state, err := r.run(t.Context(), nil); err != nil || state.TTL != 0 {
			t.Fatalf("without a TTL: %v, %s", err, state.TTL)
		}
	}
	if r.calls.Load() != 2 {
		t.Errorf("an answer without a TTL was used again")
	}
}

func TestAnswersAreBoundedAndLapse(t *testing.T) {
	const room = 10
	as, now := newResponseCache(room*cacheEntryOverhead), time.Now()
	for i := range 100 {
		as.put(callKey{call: i / 2}, "tag", []byte{}, now.Add(time.Minute))
	}
	fresh, left := as.get(callKey{call: 49}, "tag", now.Add(time.Second))
	lapsed, _ := as.get(callKey{call: 49}, "tag", now.Add(time.Minute))
	if as.held.Len() != room || fresh == nil || left != 59*time.Second || lapsed != nil {
		t.Errorf("%d held; fresh %v for %s; lapsed %v", as.held.Len(), fresh, left, lapsed)
	}
}

func TestCallsAreBounded(t *testing.T) {
	r := newRig(t, hang)
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	defer running.Wait()
	defer cancel()
	refused := make(chan error, MaxConcurrentCalls+maxWaiting+1)
	for range cap(refused) {
		running.Go(func() { _, err := r.run(ctx, nil); refused <- err })
	}
	if err := <-refused; !errors.Is(err, errBusy) {
		t.Fatalf("the call that found no room: %v", err)
	}
	for r.calls.Load() < MaxConcurrentCalls {
		time.Sleep(time.Millisecond)
	}
	if n := r.calls.Load(); n != MaxConcurrentCalls {
		t.Errorf("%d calls at once", n)
	}
}
