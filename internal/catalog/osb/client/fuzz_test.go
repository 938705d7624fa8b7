package client

import (
	"encoding/json"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/tenon-dev/tenon/internal/catalog/osb"
)

// FuzzReply checks that only one JSON object passes for a broker's reply, and
// that what is kept of the reply is bounded.
func FuzzReply(f *testing.F) {
	f.Add([]byte(`{"operation": "a", "credentials": {"port": 12345678901234567890}, "endpoints": [{"host": "a", "ports": ["1"]}]}`), "30")
	f.Add([]byte(`null`), "Fri, 31 Dec 9999 23:59:59 GMT")
	f.Add([]byte(`{} {}`), "-1")
	f.Fuzz(func(t *testing.T, body []byte, header string) {
		if wait := retryAfter(header, time.Unix(1e9, 0)); wait < 0 || wait > maxRetryAfter {
			t.Errorf("Retry-After %q asks for %s", header, wait)
		}
		var (
			reply  Reply
			object map[string]json.RawMessage
		)
		if !decode(body, &osb.Binding{}, &reply) {
			return
		}
		if err := json.Unmarshal(body, &object); err != nil || object == nil ||
			utf8.RuneCountInString(reply.Operation) > maxOperation {
			t.Errorf("%q passes, with the operation %q: %v", body, reply.Operation, err)
		}
	})
}
