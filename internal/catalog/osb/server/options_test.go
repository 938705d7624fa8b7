package server

import (
	"net"
	"strings"
	"testing"

	"github.com/spf13/cobra"
)

func TestFlags(t *testing.T) {
	const on = "--broker-namespace=orders --broker-address="
	for args, want := range map[string]string{
		"":                                     "",
		on + "127.0.0.1:0":                     "",
		on + "[::1]:8443":                      "",
		on + ":8443 --broker-tls-secret=a/b":   "",
		on + ":8443":                           "not a loopback address",
		on + "0.0.0.0:8443":                    "not a loopback address",
		on + "[::]:8443":                       "not a loopback address",
		on + "192.0.2.1:8443":                  "not a loopback address",
		on + "localhost:8443":                  "listen on 127.0.0.1",
		on + "8443":                            "not HOST:PORT",
		on + "127.0.0.1:65536":                 "not HOST:PORT",
		on + "off":                             "the broker is off",
		on + "127.0.0.1:0 --broker-secret=":    "--broker-secret is not",
		on + "127.0.0.1:0 --broker-secret=a":   "--broker-secret is not",
		on + ":0 --broker-tls-secret=a/b/c":    "--broker-tls-secret is not",
		on + "127.0.0.1:0 --broker-timeout=0s": "too short",
		"--broker-address=127.0.0.1:0":         "--broker-namespace is missing",
		on + "[::1]:0 --broker-namespace=A":    "not a valid namespace",
	} {
		var o Options
		cmd := &cobra.Command{}
		o.AddFlags(cmd)
		if err := cmd.ParseFlags(strings.Fields(args)); err != nil {
			t.Fatal(err)
		}
		if err := o.Validate(); (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", args, err, want)
		}
		if args == "" && o.Enabled() {
			t.Error("the broker is on by default")
		}
	}
}

func TestATakenPortIsOnlyPreferred(t *testing.T) {
	first, err := Options{Address: "127.0.0.1:0"}.listen()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = first.Close() })
	second, err := Options{Address: "127.0.0.1:0", PreferredPort: first.Addr().(*net.TCPAddr).Port}.listen()
	if err != nil {
		t.Fatal(err)
	}
	_ = second.Close()
	if _, err := (Options{Address: first.Addr().String()}).listen(); err == nil ||
		!strings.Contains(err.Error(), "--broker-address") {
		t.Errorf("a port that is asked for and taken: got %v", err)
	}
}

// Platforms have stored these, so no release may change them.
func TestIDsNeverChange(t *testing.T) {
	for got, want := range map[string]string{
		stableID("", "xcaches.example.org"): "4ac2aff6-ee51-5e5f-9c23-27125c23f72f",
		claimName("../a b"):                 "osb-2c2c791a0618990cda10",
		bindingKey("b"):                     "tenon.dev/binding-3e23e8160039594a3389",
	} {
		if got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
