package function

import (
	"net"
	"strings"
	"testing"
)

// FuzzAddress checks that an endpoint is a host and a port, and nothing that
// could be read as a path or as a target of another scheme. It dials nothing.
func FuzzAddress(f *testing.F) {
	for _, text := range []string{"fn.example.org:9443", "dns:///[2001:db8::1]:1", "other:///a:1", "a:0", "a:+1"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		address, host, ok := splitAddress(text)
		if !ok {
			return
		}
		named, port, err := net.SplitHostPort(address)
		if err != nil || host == "" || named != host || strings.Trim(port, "0123456789") != "" ||
			strings.ContainsAny(address, "/@?#% ") {
			t.Errorf("%q passes, as %q with the host %q: %v", text, address, host, err)
		}
	})
}
