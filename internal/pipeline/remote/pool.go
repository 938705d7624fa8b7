package remote

import (
	"context"
	"crypto/sha256"
	"math/rand/v2"
	"net"
	"sync"
	"time"

	fnv1 "github.com/crossplane/function-sdk-go/proto/v1"
	"github.com/pkg/errors"
	"google.golang.org/protobuf/proto"

	"github.com/tenon-dev/tenon/internal/core/budget"
	"github.com/tenon-dev/tenon/internal/core/text"
	"github.com/tenon-dev/tenon/internal/pipeline/step"
)

// minTTL keeps a function from making the engine spin.
const minTTL = time.Second

// A Dialer opens a connection to host:port, resolving the host itself.
type Dialer func(ctx context.Context, address string) (net.Conn, error)

// Options tie a Pool to whatever runs its steps. Only Dial and FailFast are optional.
type Options struct {
	// Schema returns the OpenAPI schema of a kind, or nil if there is no such kind.
	Schema func(ctx context.Context, reader step.Reader, apiVersion, kind string) (step.Object, error)
	// Yield is called before a step waits for a function, and resume after.
	Yield func(ctx context.Context) (resume func())
	// Busy is the error for a function that has too many calls waiting. The caller retries the step without
	// reporting it.
	Busy error
	// Dial replaces DNS and TCP.
	Dial Dialer
	// FailFast reports an unavailable function at once, without waiting for it to restart.
	FailFast bool
}

// A Route says how to reach a function.
type Route struct {
	// Address is host:port.
	Address string
	// Certificate, Key and CA are in PEM. Without them, calls are in plain text.
	Certificate, Key, CA string
	// Timeout bounds one call. Zero means defaultTimeout.
	Timeout time.Duration
	// Version changes with the server's code, so that older answers are dropped.
	Version string
	// Fix tells the user what to check when the server cannot be reached.
	Fix string
	// Problem says why the function cannot be called. It is then not dialled.
	Problem string
	// Restarting says that the Problem may end by itself, so that calls wait for it to.
	Restarting bool
}

// A Pool holds one connection for each function, and their recent answers.
type Pool struct {
	options Options
	cache   *responseCache

	mu      sync.Mutex
	clients map[string]*client
	serial  uint64
}

// NewPool returns a Pool with no routes. A step whose function has no route
// fails with step.ErrPending.
func NewPool(o Options) *Pool {
	return &Pool{options: o, cache: newResponseCache(maxCacheBytes), clients: map[string]*client{}}
}

// Set gives a function its route, and reports whether the route changed. The first call opens the connection.
func (p *Pool) Set(function string, r Route) (changed bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	old := p.clients[function]
	if old != nil && old.route == r {
		return false
	}
	p.serial++
	p.clients[function] = newClient(function, p.serial, r, p.options)
	if old != nil {
		old.close()
	}
	return true
}

// Has reports whether a function has a route.
func (p *Pool) Has(function string) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.clients[function] != nil
}

// Keep drops the routes of the functions that are not wanted.
func (p *Pool) Keep(wanted func(function string) bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for function, c := range p.clients {
		if !wanted(function) {
			c.close()
			delete(p.clients, function)
		}
	}
}

// Close drops every route.
func (p *Pool) Close() { p.Keep(func(string) bool { return false }) }

func (p *Pool) client(function string) (*client, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	c := p.clients[function]
	if c == nil {
		return nil, step.ErrPending
	}
	if c.route.Restarting {
		return c, nil
	}
	return c, c.problem
}

// call returns the function's answer, and for how much longer it holds.
func (p *Pool) call(
	ctx context.Context, c *client, at callKey, req *fnv1.RunFunctionRequest,
) (*fnv1.RunFunctionResponse, time.Duration, error) {
	at.client = c.serial
	if err := setTag(req); err != nil {
		return nil, 0, errors.Wrapf(err, "cannot call function %q", c.function)
	}
	data, left := p.cache.get(at, req.GetMeta().GetTag(), time.Now())
	if left == 0 {
		var err error
		if data, err = p.await(ctx, c, req); err != nil {
			return nil, 0, err
		}
	}
	rsp, err := unmarshal(budget.From(ctx), data)
	if err != nil || left > 0 {
		return rsp, left, errors.Wrapf(err, "function %q gave a bad response", c.function)
	}
	// A fatal result is asked about again, as its cause may have passed.
	ttl := rsp.GetMeta().GetTtl().AsDuration()
	if ttl <= 0 || at.uncached || failureOf(rsp) != nil {
		return rsp, 0, nil //nolint:nilerr // The call worked; the caller reads the failure from the response.
	}
	// The answer lapses exactly when its pass is due, jitter included.
	ttl = jitter(ttl)
	p.cache.put(at, req.GetMeta().GetTag(), data, time.Now().Add(ttl))
	return rsp, ttl, nil
}

func (p *Pool) await(ctx context.Context, c *client, req *fnv1.RunFunctionRequest) ([]byte, error) {
	resume := p.options.Yield(ctx)
	defer resume()
	if !c.limiter.acquire(ctx) {
		return nil, errors.Wrapf(p.options.Busy, "function %q has too many calls waiting", c.function)
	}
	defer c.limiter.slots.Release(1)
	return c.run(ctx, req)
}

// setTag gives identical requests, and only those, the same tag.
func setTag(req *fnv1.RunFunctionRequest) error {
	req.Meta.Tag = ""
	if proto.Size(req) > MaxMessageBytes {
		return errors.Errorf("the request is above the limit of %d MiB: compose or require fewer objects",
			MaxMessageBytes>>20)
	}
	data, err := proto.MarshalOptions{Deterministic: true}.Marshal(req)
	if err != nil {
		return errors.New("a name in the request is not UTF-8 text")
	}
	req.Meta.Tag = text.Digest(data, sha256.Size)
	return nil
}

// jitter moves a TTL by up to a tenth, so that composites made together do not
// come back together.
func jitter(ttl time.Duration) time.Duration {
	const longest = 365 * 24 * time.Hour // Far from overflow.
	ttl = min(max(ttl, minTTL), longest)
	return ttl - ttl/10 + rand.N(ttl/5) //nolint:gosec // Not a secret.
}
