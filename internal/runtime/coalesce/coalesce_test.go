package coalesce

import (
	"net"
	"net/http"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
)

type slowServer time.Duration

func (s slowServer) RoundTrip(*http.Request) (*http.Response, error) {
	time.Sleep(time.Duration(s))
	return &http.Response{Body: http.NoBody}, nil
}

// trickle has that many bytes for every read.
type trickle struct {
	net.Conn
	bytes int
}

func (t trickle) Read([]byte) (int, error) { return t.bytes, nil }

// The clock is synctest's, so the times are exact.
func TestReadsPauseOnlyForABusyServer(t *testing.T) {
	const buffer = 100
	cases := map[string]struct {
		requests, bytes int
		latency, want   time.Duration
	}{
		"FewRequests":  {requests: crowd - 1, bytes: 1, latency: 40 * time.Millisecond},
		"ManyRequests": {requests: crowd, bytes: 1, latency: 40 * time.Millisecond, want: 10 * time.Millisecond},
		"QuickServer":  {requests: crowd, bytes: 1, latency: 4 * time.Millisecond, want: time.Millisecond},
		"StuckWebhook": {requests: crowd, bytes: 1, latency: 10 * time.Second, want: longestPause},
		"MoreToRead":   {requests: crowd, bytes: buffer, latency: 40 * time.Millisecond},
	}
	for name, tc := range cases {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				l := &load{}
				request := func() {
					if response, err := (&transport{l, slowServer(tc.latency)}).RoundTrip(nil); err == nil {
						_ = response.Body.Close()
					}
				}
				c := &conn{Conn: trickle{bytes: tc.bytes}, load: l}
				twoReads := func() time.Duration {
					began := time.Now()
					for range 2 {
						_, _ = c.Read(make([]byte, buffer))
					}
					return time.Since(began).Round(time.Millisecond)
				}
				for range 10 * memory {
					request()
				}
				for range tc.requests {
					go request()
				}
				synctest.Wait()
				busy := twoReads()
				time.Sleep(tc.latency)
				synctest.Wait()
				if diff := cmp.Diff([]time.Duration{tc.want, 0}, []time.Duration{busy, twoReads()}); diff != "" {
					t.Errorf("the pause with the requests waiting, and after them (-want +got):\n%s", diff)
				}
			})
		})
	}
}
