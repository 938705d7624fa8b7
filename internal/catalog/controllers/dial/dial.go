// Package dial holds the connections to brokers, and keeps a slow one from
// delaying the objects of another.
package dial

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"sync"
	"time"

	"github.com/pkg/errors"
	ctrlclient "sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/tenon-dev/tenon/apis/catalog/v1alpha1"
	"github.com/tenon-dev/tenon/internal/catalog/osb"
	"github.com/tenon-dev/tenon/internal/catalog/osb/client"
	"github.com/tenon-dev/tenon/internal/runtime/loop"
)

const (
	// maxInFlight bounds the requests that one broker has at once.
	maxInFlight = 16
	// maxQueueTime and the longest timeout together fit in one pass.
	maxQueueTime   = 20 * time.Second
	defaultTimeout = 60 * time.Second
)

// A Dialer is shared by the catalog's controllers.
type Dialer struct {
	server ctrlclient.Reader

	mu     sync.Mutex
	conns  map[string]*Conn
	relist func(broker string)
}

// New returns a Dialer that reads Namespaces from an uncached client.
func New(server ctrlclient.Reader) *Dialer {
	return &Dialer{server: server, conns: map[string]*Conn{}, relist: func(string) {}}
}

// A Conn is a Broker's settings at one time.
type Conn struct {
	// Fingerprint changes with any setting, which makes a failed request worth
	// another try.
	Fingerprint string
	// Secrets are the credentials, which the broker may quote.
	Secrets []string

	auth   auth
	client *client.Client
	slots  chan struct{}
}

// Dial returns the connection that the Broker and its Secret now describe.
func (d *Dialer) Dial(reads *loop.Reads, b *v1alpha1.Broker) (*Conn, error) {
	if err := checkURL(b.Spec.URL); err != nil {
		return nil, SettingError{err}
	}
	auth, err := authOf(reads, b.Spec.AuthInfo)
	d.mu.Lock()
	defer d.mu.Unlock()
	last := d.conns[b.Name]
	// A Broker is often deleted together with its Secret, and still has to
	// see its instances out.
	if errors.Is(err, errNoSecret) && last != nil && b.DeletionTimestamp != nil {
		auth, err = last.auth, nil
	}
	if err != nil {
		return nil, err
	}

	config := client.Config{
		Name: b.Name, URL: b.Spec.URL, CABundle: b.Spec.CABundle, Authorization: auth.header,
		Version: cmp.Or(b.Spec.APIVersion, b.Status.APIVersion, osb.Version), Timeout: defaultTimeout,
	}
	if b.Spec.Timeout != nil {
		config.Timeout = b.Spec.Timeout.Duration
	}
	conn := &Conn{Fingerprint: fmt.Sprintf("%x", sha256.Sum256(fmt.Append(nil, config))), Secrets: auth.secrets, auth: auth}
	switch {
	case last == nil:
		conn.slots = make(chan struct{}, maxInFlight)
	case last.Fingerprint == conn.Fingerprint:
		return last, nil
	default:
		conn.slots = last.slots
	}
	if conn.client, err = client.New(config); err != nil {
		return nil, SettingError{errors.Wrap(err, "spec.caBundle")}
	}
	d.conns[b.Name] = conn
	return conn, nil
}

// Forget drops the connection of a Broker that is gone.
func (d *Dialer) Forget(broker string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	delete(d.conns, broker)
}

// OnRelist says who hears of calls to Relist.
func (d *Dialer) OnRelist(f func(broker string)) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.relist = f
}

// Relist asks for a Broker's catalog to be fetched again.
func (d *Dialer) Relist(broker string) {
	d.mu.Lock()
	relist := d.relist
	d.mu.Unlock()
	relist(broker)
}

// Call makes one request, and holds no worker while it waits.
func (c *Conn) Call(ctx context.Context, request func(*client.Client) error) error {
	defer loop.Yield(ctx)()
	select {
	case c.slots <- struct{}{}:
		defer func() { <-c.slots }()
		return request(c.client)
	case <-time.After(maxQueueTime):
		return client.NotSent("the broker is busy with other requests")
	case <-ctx.Done():
		return ctx.Err()
	}
}
