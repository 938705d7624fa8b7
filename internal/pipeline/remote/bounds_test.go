package remote

import (
	"context"
	"fmt"
	"net"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	fnv1 "github.com/crossplane/function-sdk-go/proto/v1"
	"github.com/google/go-cmp/cmp"
	"github.com/pkg/errors"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/types/known/structpb"

	"github.com/tenon-dev/tenon/internal/core/budget"
	"github.com/tenon-dev/tenon/internal/pipeline/step"
)

func replying(rsp *fnv1.RunFunctionResponse) handler {
	return func(context.Context, *fnv1.RunFunctionRequest) (*fnv1.RunFunctionResponse, error) { return rsp, nil }
}

// listing returns a response whose context holds n copies of a value.
func listing(n int, value *structpb.Value) *fnv1.RunFunctionResponse {
	list := structpb.NewListValue(&structpb.ListValue{Values: slices.Repeat([]*structpb.Value{value}, n)})
	return &fnv1.RunFunctionResponse{Context: &structpb.Struct{Fields: map[string]*structpb.Value{"list": list}}}
}

func TestAResponseIsCountedBeforeItIsDecoded(t *testing.T) {
	flag := structpb.NewBoolValue(true)
	object := structpb.NewStructValue(&structpb.Struct{Fields: map[string]*structpb.Value{"p": flag}})
	deep := flag
	for range 5000 {
		deep = structpb.NewListValue(&structpb.ListValue{Values: []*structpb.Value{deep}})
	}
	for name, tc := range map[string]struct {
		rsp    *fnv1.RunFunctionResponse
		others int
		want   string
	}{
		"many values":  {rsp: listing(500_001, flag), want: "500,000 values"},
		"many objects": {rsp: listing(100_000, object), want: "limit of 32 MiB for one render"},
		"many results": {
			rsp: &fnv1.RunFunctionResponse{Results: slices.Repeat([]*fnv1.Result{{}}, 2001)}, want: "2,000 results",
		},
		"deep nesting": {rsp: listing(1, deep), want: "200 levels"},
		"long text":    {rsp: listing(1, structpb.NewStringValue(strings.Repeat("x", 5<<20))), want: "<nil>"},
		"long text, no room": {
			rsp: listing(1, structpb.NewStringValue(strings.Repeat("x", 5<<20))), others: 80 << 20, want: budget.ErrBusy.Error(),
		},
	} {
		t.Run(name, func(t *testing.T) {
			b := budget.New(256 << 20)
			if err := b.Open().Hold(tc.others); err != nil {
				t.Fatal(err)
			}
			_, err := newRig(t, replying(tc.rsp)).run(budget.WithAccount(t.Context(), b.Open()), nil)
			if !strings.Contains(fmt.Sprint(err), tc.want) {
				t.Errorf("got %v, want %q", err, tc.want)
			}
		})
	}
}

// restart ends the rig's server with stop, and serves again at its address.
func (r *rig) restart(t *testing.T, stop func()) {
	t.Helper()
	stop()
	listener, err := net.Listen("tcp", r.route.Address)
	if err != nil {
		t.Fatal(err)
	}
	server := grpc.NewServer()
	fnv1.RegisterFunctionRunnerServiceServer(server, r)
	t.Cleanup(server.Stop)
	go func() { _ = server.Serve(listener) }()
}

func TestACallOutlastsARestartOfItsFunction(t *testing.T) {
	t.Run("in the middle of the call", func(t *testing.T) {
		var first atomic.Bool
		arrived, done := make(chan struct{}), make(chan error)
		r := newRig(t, func(ctx context.Context, req *fnv1.RunFunctionRequest) (*fnv1.RunFunctionResponse, error) {
			if first.Swap(true) {
				return &fnv1.RunFunctionResponse{}, nil
			}
			close(arrived)
			return hang(ctx, req)
		})
		go func() { _, err := r.run(t.Context(), nil); done <- err }()
		<-arrived
		r.restart(t, r.server.Stop)
		if err := <-done; err != nil {
			t.Error(err)
		}
	})

	t.Run("before the call", func(t *testing.T) {
		r, done := newRig(t, always(t, `{}`)), make(chan error, 1)
		dialled := make(chan error, 100)
		r.pool.options.Dial = func(ctx context.Context, address string) (net.Conn, error) {
			conn, err := (&net.Dialer{}).DialContext(ctx, "tcp", address)
			dialled <- err
			return conn, err
		}
		r.route.Version = "dialled by the test"
		r.pool.Set("fn", r.route)
		if _, err := r.run(t.Context(), nil); err != nil {
			t.Fatal(err)
		}
		r.restart(t, func() {
			r.server.GracefulStop()
			go func() { _, err := r.run(t.Context(), nil); done <- err }()
			for refused := false; !refused; {
				refused = <-dialled != nil
			}
		})
		if err := <-done; err != nil {
			t.Error(err)
		}
	})
}

func TestACallWaitsForTheRouteOfARestartingPod(t *testing.T) {
	r, done := newRig(t, always(t, `{}`)), make(chan error)
	waiting := make(chan struct{})
	r.pool.options.Yield = func(context.Context) func() { close(waiting); return func() {} }
	r.pool.Set("fn", Route{Problem: "no pod", Restarting: true})
	go func() { _, err := r.run(t.Context(), nil); done <- err }()
	<-waiting
	r.pool.Set("fn", r.route)
	if err := <-done; !errors.Is(err, step.ErrPending) {
		t.Error(err)
	}

	r.pool.options.Yield = func(context.Context) func() { return func() {} }
	r.pool.Set("fn", Route{Problem: "no pod", Restarting: true, Timeout: 100 * time.Millisecond})
	if _, err := r.run(t.Context(), nil); !strings.Contains(fmt.Sprint(err), "cannot be called: no pod") {
		t.Errorf("once its time is up: %v", err)
	}
}

func TestCallsShareOneWaitForAFunctionThatIsDown(t *testing.T) {
	var o outage
	start := time.Now()
	at := func(seconds int) int { return int(o.note(start.Add(time.Duration(seconds) * time.Second)).Seconds()) }
	got := []int{at(0), at(30), at(140), at(1000), at(1001)}
	o.end()
	if diff := cmp.Diff([]int{0, 30, 140, 0, 1, 0}, append(got, at(1002))); diff != "" {
		t.Error(diff)
	}
}
