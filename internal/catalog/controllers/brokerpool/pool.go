// Package brokerpool keeps one client for each Broker. It limits the concurrent requests to a
// broker, so that a slow one does not delay the objects of another.
package brokerpool

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"net/http"
	"sync"
	"time"

	"github.com/pkg/errors"

	"github.com/tenon-dev/tenon/apis/catalog/v1alpha1"
	"github.com/tenon-dev/tenon/internal/catalog/osb"
	"github.com/tenon-dev/tenon/internal/catalog/osb/client"
	"github.com/tenon-dev/tenon/internal/core/text"
	"github.com/tenon-dev/tenon/internal/runtime/loop"
	"github.com/tenon-dev/tenon/internal/runtime/telemetry"
)

const (
	// maxInFlight bounds the requests that one broker has at once.
	maxInFlight = 16
	// maxQueueTime bounds the wait for a free slot. With the longest timeout, it fits in one pass.
	maxQueueTime   = 20 * time.Second
	defaultTimeout = 60 * time.Second
)

// A Pool is shared by the catalog's controllers.
type Pool struct {
	mu    sync.Mutex
	conns map[string]*Conn
}

// New returns an empty Pool.
func New() *Pool { return &Pool{conns: map[string]*Conn{}} }

// A Conn is the client for one version of a Broker's settings.
type Conn struct {
	// Fingerprint changes with any setting. Failed requests are then retried without their backoff.
	Fingerprint string
	// Secrets are the credentials, which the broker may quote.
	Secrets []string

	auth   auth
	client *client.Client
	slots  chan struct{}
}

// Get returns the Conn for the present settings of a Broker and its Secret. It makes no request.
func (p *Pool) Get(reads *loop.Reads, b *v1alpha1.Broker) (*Conn, error) {
	if err := checkURL(b.Spec.URL); err != nil {
		return nil, SettingError{err}
	}
	auth, err := authOf(reads, b.Spec.AuthInfo)
	p.mu.Lock()
	defer p.mu.Unlock()
	last := p.conns[b.Name]
	// A Broker is often deleted together with its Secret. Its Instances still have to be
	// deprovisioned, so the last credentials stay in use.
	if errors.Is(err, errNoSecret) && last != nil && b.DeletionTimestamp != nil {
		auth, err = last.auth, nil
	}
	if err != nil {
		return nil, err
	}

	config := client.Config{
		URL: b.Spec.URL, CABundle: b.Spec.CABundle, Authorization: auth.header,
		Version: cmp.Or(b.Spec.APIVersion, b.Status.APIVersion, osb.Version), Timeout: defaultTimeout,
	}
	if b.Spec.Timeout != nil {
		config.Timeout = b.Spec.Timeout.Duration
	}
	conn := &Conn{Fingerprint: text.Digest(fmt.Sprint(config), sha256.Size), Secrets: auth.secrets, auth: auth}
	switch {
	case last == nil:
		conn.slots = make(chan struct{}, maxInFlight)
	case last.Fingerprint == conn.Fingerprint:
		return last, nil
	default:
		conn.slots = last.slots
	}
	config.Observe = observer(b.Name)
	if conn.client, err = client.New(config); err != nil {
		return nil, SettingError{errors.Wrap(err, "spec.caBundle")}
	}
	p.conns[b.Name] = conn
	return conn, nil
}

// Forget drops the connection of a Broker that is gone.
func (p *Pool) Forget(broker string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.conns, broker)
}

// A Request makes one call of a Client.
type Request func(*client.Client) (client.Reply, error)

// Call waits for a free slot, and makes one request. Meanwhile the pass gives up its worker.
func (c *Conn) Call(ctx context.Context, request Request) (client.Reply, error) {
	defer loop.Yield(ctx)()
	select {
	case c.slots <- struct{}{}:
		defer func() { <-c.slots }()
		return request(c.client)
	case <-time.After(maxQueueTime):
		return client.Reply{}, client.NotSent("the broker is busy with other requests")
	case <-ctx.Done():
		return client.Reply{}, ctx.Err()
	}
}

// observer records a broker's requests in metrics and traces.
func observer(broker string) func(context.Context, string, http.Header) func(int) {
	return func(ctx context.Context, operation string, header http.Header) func(int) {
		ctx, done := telemetry.BrokerCall(ctx, broker, operation)
		telemetry.Propagate(ctx, header.Set)
		return done
	}
}
