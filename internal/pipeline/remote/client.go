package remote

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"regexp"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	fnv1 "github.com/crossplane/function-sdk-go/proto/v1"
	fnv1beta1 "github.com/crossplane/function-sdk-go/proto/v1beta1"
	"github.com/go-logr/logr"
	"github.com/pkg/errors"
	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/peer"
	"google.golang.org/grpc/resolver/dns"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/emptypb"

	pkgv1 "github.com/tenon-dev/tenon/apis/pkg/v1"
	"github.com/tenon-dev/tenon/internal/core/budget"
	"github.com/tenon-dev/tenon/internal/pipeline/step"
)

const (
	// defaultTimeout bounds one call, unless its Route says otherwise.
	defaultTimeout = 30 * time.Second
	// MaxTimeout is the longest call that fits in a pass.
	MaxTimeout = 90 * time.Second
	// MaxMessageBytes bounds a request, and a response.
	MaxMessageBytes = 16 << 20

	// reportTime is left to a pass after a call, to say that it timed out.
	reportTime = 10 * time.Second

	// smallResponseBytes is what a call may receive without asking the budget first.
	smallResponseBytes = 1 << 20
	// firstPause and longestPause space the tries of a function that is unavailable.
	firstPause, longestPause = 50 * time.Millisecond, time.Second
)

// A restarted pod has a new address, which gRPC would not look up for 30 seconds.
// It takes this setting only as the process starts.
func init() { dns.SetMinResolutionInterval(2 * time.Second) }

// A client calls one function along one Route.
type client struct {
	function string
	serial   uint64
	route    Route
	limiter  *limiter
	// conn is nil if there is a problem.
	conn    *grpc.ClientConn
	problem error

	failFast bool
	outage   outage
	beta     atomic.Bool
	// open is cancelled once the client is closed.
	open   context.Context
	cancel context.CancelFunc
}

func newClient(function string, serial uint64, r Route, o Options) *client {
	c := &client{function: function, serial: serial, route: r, limiter: newLimiter(), failFast: o.FailFast}
	c.open, c.cancel = context.WithCancel(context.Background())
	conn, err := connect(r, o.Dial)
	c.conn, c.problem = conn, errors.Wrapf(err, "function %q cannot be called", function)
	return c
}

func connect(r Route, dial Dialer) (*grpc.ClientConn, error) {
	if r.Problem != "" {
		return nil, errors.New(r.Problem)
	}
	security, err := securityOf(r)
	if err != nil {
		return nil, err
	}
	reconnect := backoff.Config{BaseDelay: 100 * time.Millisecond, Multiplier: 2, Jitter: 0.2, MaxDelay: 3 * time.Second}
	target, options := "dns:///", []grpc.DialOption{
		grpc.WithTransportCredentials(security),
		grpc.WithNoProxy(),
		grpc.WithDisableServiceConfig(),
		grpc.WithDefaultServiceConfig(`{"loadBalancingConfig": [{"round_robin": {}}]}`),
		// By default a server that has come back is left alone for two minutes.
		grpc.WithConnectParams(grpc.ConnectParams{Backoff: reconnect, MinConnectTimeout: 10 * time.Second}),
		// This finds a dead node. Servers refuse pings that come any more often.
		grpc.WithKeepaliveParams(keepalive.ClientParameters{Time: 6 * time.Minute, Timeout: 20 * time.Second}),
	}
	if dial != nil {
		target, options = "passthrough:///", append(options, grpc.WithContextDialer(dial))
	}
	return grpc.NewClient(target+r.Address, options...)
}

func securityOf(r Route) (credentials.TransportCredentials, error) {
	if r.Certificate+r.Key+r.CA == "" {
		return insecure.NewCredentials(), nil
	}
	pair, err := tls.X509KeyPair([]byte(r.Certificate), []byte(r.Key))
	roots := x509.NewCertPool()
	if err != nil || !roots.AppendCertsFromPEM([]byte(r.CA)) {
		return nil, errors.New("the client's certificate, key or CA is not valid PEM")
	}
	config := &tls.Config{MinVersion: tls.VersionTLS12, Certificates: []tls.Certificate{pair}, RootCAs: roots}
	return credentials.NewTLS(config), nil
}

func (c *client) close() {
	c.cancel()
	if c.conn != nil {
		_ = c.conn.Close() // It fails only when called twice.
	}
}

// run returns the encoded response.
func (c *client) run(ctx context.Context, req *fnv1.RunFunctionRequest) ([]byte, error) {
	data, err := c.call(ctx, req, smallResponseBytes)
	// gRPC reads a whole message or none of it, so a large one is asked for again,
	// once there is room for it and for one copy.
	if size := refusedSize(err); size > 0 && size <= MaxMessageBytes {
		if err := budget.From(ctx).Borrow(2 * size); err != nil {
			return nil, err
		}
		data, err = c.call(ctx, req, min(2*size, MaxMessageBytes))
	}
	switch {
	case err == nil:
		return data, nil
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case c.open.Err() != nil:
		return nil, step.ErrPending // Whoever changed the route wakes its users.
	case c.problem != nil:
		return nil, c.problem
	}
	return nil, c.explain(status.Convert(err))
}

// call tries again while the function is unavailable, as it is when its pod
// restarts. Functions have no side effects, so a call may be repeated.
func (c *client) call(ctx context.Context, req *fnv1.RunFunctionRequest, limit int) ([]byte, error) {
	timeout := cmp.Or(c.route.Timeout, defaultTimeout)
	if end, ok := ctx.Deadline(); ok {
		timeout = min(timeout, time.Until(end)-reportTime)
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()

	var unavailable error
	for pause := firstPause; ; pause = min(2*pause, longestPause) {
		data, reached, err := c.invoke(ctx, req, limit)
		switch code := status.Code(err); {
		case code == codes.Unavailable:
			unavailable = err
		case code == codes.DeadlineExceeded && unavailable != nil:
			err = unavailable // The wait used up the time.
		case reached:
			c.outage.end()
			return data, err
		}
		if unavailable != nil && !c.failFast && c.outage.note(time.Now()) < timeout && c.sleep(ctx, pause) {
			continue
		}
		if !reached && c.problem == nil && c.open.Err() == nil {
			// These are gRPC's words, not the function's, so they hold no secret.
			logr.FromContextOrDiscard(ctx).Info("Cannot connect to a function", "function", c.function, "error", err.Error())
		}
		return nil, err
	}
}

// sleep reports whether there is any point in another try.
func (c *client) sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
	case <-c.open.Done():
	}
	return false
}

// invoke calls the version of the service that last worked, and then the other.
func (c *client) invoke(ctx context.Context, req proto.Message, limit int) (data []byte, reached bool, err error) {
	if c.problem != nil {
		return nil, false, status.Error(codes.Unavailable, c.problem.Error())
	}
	// A message with no fields keeps all that it receives as bytes.
	rsp, server, beta := &emptypb.Empty{}, &peer.Peer{}, c.beta.Load()
	options := []grpc.CallOption{grpc.Peer(server), grpc.MaxCallRecvMsgSize(limit)}
	err = c.conn.Invoke(ctx, method(beta), req, rsp, options...)
	if status.Code(err) == codes.Unimplemented {
		if err = c.conn.Invoke(ctx, method(!beta), req, rsp, options...); status.Code(err) != codes.Unimplemented {
			c.beta.Store(!beta)
		}
	}
	return rsp.ProtoReflect().GetUnknown(), err == nil || server.Addr != nil, err
}

// tooLarge matches gRPC's refusal of a message above smallResponseBytes. It gives
// no size for one that is too large only once it is decompressed.
var tooLarge = regexp.MustCompile(`larger than max (?:\((\d+) vs\. )?` + strconv.Itoa(smallResponseBytes) + `\b`)

// refusedSize returns the bytes of a response that was above smallResponseBytes, or 0.
func refusedSize(err error) int {
	if status.Code(err) != codes.ResourceExhausted {
		return 0
	}
	m := tooLarge.FindStringSubmatch(err.Error())
	if m == nil {
		return 0
	}
	size, _ := strconv.Atoi(m[1])
	return cmp.Or(size, MaxMessageBytes)
}

// method names the RPC. The two versions' messages are the same on the wire.
func method(beta bool) string {
	if beta {
		return fnv1beta1.FunctionRunnerService_RunFunction_FullMethodName
	}
	return fnv1.FunctionRunnerService_RunFunction_FullMethodName
}

// localAddress is the client's end in Go's network errors, as in "a:1->b:2".
var localAddress = regexp.MustCompile(`\S+:\d+->`)

// explain words a failed call the same way on every try.
func (c *client) explain(s *status.Status) error {
	switch code := s.Code(); {
	case code == codes.Unavailable:
		return errors.Errorf("function %q is unavailable at %s: %s", c.function, c.route.Address, c.route.Fix)
	case code == codes.DeadlineExceeded:
		return errors.Errorf("function %q did not answer in time: see its log, or raise the Function's annotation %s from %s",
			c.function, pkgv1.AnnotationTimeout, cmp.Or(c.route.Timeout, defaultTimeout))
	case code == codes.Unimplemented:
		return errors.Errorf("function %q does not serve RunFunction at %s: check that the server is a composition function",
			c.function, c.route.Address)
	case code == codes.ResourceExhausted && strings.Contains(s.Message(), "larger than max"):
		return errors.Errorf("a message to or from function %q is too large: responses may have %d MiB, "+
			"and requests what the function allows, usually 4 MiB; raise its limit, or compose or require fewer objects",
			c.function, MaxMessageBytes>>20)
	default:
		return errors.Errorf("function %q failed (%s: %s): see its log",
			c.function, code, localAddress.ReplaceAllString(s.Message(), ""))
	}
}
