// Package coalesce makes a client of a busy API server read its responses in
// batches. Waking for each one costs a quarter more CPU, since every wake starts
// with cold caches, and gains little while other requests wait in line.
package coalesce

import (
	"context"
	"net"
	"net/http"
	"sync/atomic"
	"time"

	"k8s.io/client-go/rest"
)

const (
	// crowd is how many requests must be waiting for reads to pause.
	crowd = 8
	// A pause is this part of the time that requests take, and at most longestPause.
	pausesPerRequest = 4
	longestPause     = 20 * time.Millisecond
	// memory is about how many requests their time is averaged over.
	memory = 8
)

// Config returns a copy of cfg whose clients coalesce.
func Config(cfg *rest.Config) *rest.Config {
	cfg = rest.CopyConfig(cfg)
	l, dial := &load{}, cfg.Dial
	if dial == nil {
		dial = (&net.Dialer{Timeout: 30 * time.Second, KeepAlive: 30 * time.Second}).DialContext // As in client-go.
	}
	cfg.Dial = func(ctx context.Context, network, address string) (net.Conn, error) {
		c, err := dial(ctx, network, address)
		if err != nil {
			return nil, err
		}
		return &conn{Conn: c, load: l}, nil
	}
	cfg.Wrap(func(next http.RoundTripper) http.RoundTripper { return &transport{l, next} })
	return cfg
}

// A load is how busy the server is with this client's requests.
type load struct {
	// waiting counts the requests whose response has not begun.
	waiting atomic.Int32
	// latency is a time.Duration. An update that is lost to a race does no harm.
	latency atomic.Int64
}

func (l *load) pause() time.Duration {
	if l.waiting.Load() < crowd {
		return 0
	}
	return min(time.Duration(l.latency.Load())/pausesPerRequest, longestPause)
}

type transport struct {
	*load
	next http.RoundTripper
}

// WrappedRoundTripper lets client-go reach the connections underneath.
func (t *transport) WrappedRoundTripper() http.RoundTripper { return t.next }

func (t *transport) RoundTrip(request *http.Request) (*http.Response, error) {
	t.waiting.Add(1)
	defer t.waiting.Add(-1)
	began := time.Now()
	response, err := t.next.RoundTrip(request)
	average := t.latency.Load()
	t.latency.Store(average + (int64(time.Since(began))-average)/memory)
	return response, err
}

// A conn has one reader at a time, as every HTTP connection has.
type conn struct {
	net.Conn
	load *load
	// drained is when a read last left nothing behind.
	drained time.Time
}

func (c *conn) Read(p []byte) (int, error) {
	time.Sleep(c.load.pause() - time.Since(c.drained))
	n, err := c.Conn.Read(p)
	if n < len(p) {
		c.drained = time.Now()
	}
	return n, err
}
