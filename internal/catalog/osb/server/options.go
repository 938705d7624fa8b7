package server

import (
	"net"
	"net/netip"
	"strconv"
	"strings"
	"time"

	"github.com/pkg/errors"
	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation"
)

const (
	off = "off"

	defaultSecret  = "tenon-system/tenon-broker" //nolint:gosec // A name, not a credential.
	defaultTimeout = 2 * time.Hour
)

// Options configure the listener.
type Options struct {
	// Address is the HOST:PORT to listen on. Empty is off.
	Address string
	// PreferredPort is tried first when Address leaves the port open, with 0.
	PreferredPort int
	// Namespace is where the claims go.
	Namespace string
	// Secret and TLSSecret are the NAMESPACE/NAME of the Secrets with the
	// credentials that platforms must present, and with the certificate.
	Secret, TLSSecret string
	// ID sets this broker's service and plan IDs apart from those of another
	// that serves the same XRDs.
	ID string
	// Timeout is how long a claim may take to become ready.
	Timeout time.Duration
	// Listening is called with the broker's URL once its port is open.
	Listening func(url string)
}

// AddFlags gives a command the flags that set the options.
func (o *Options) AddFlags(cmd *cobra.Command) {
	set := cmd.Flags()
	set.StringVar(&o.Address, "broker-address", off, "serve marked XRDs as an Open Service Broker on `HOST:PORT`")
	set.StringVar(&o.Namespace, "broker-namespace", "",
		"`NAMESPACE` of the claims that the broker creates; required with --broker-address")
	set.StringVar(&o.Secret, "broker-secret", defaultSecret,
		"`NAMESPACE/NAME` of the Secret with the username and password, or the token, that platforms must present")
	set.StringVar(&o.TLSSecret, "broker-tls-secret", "",
		"`NAMESPACE/NAME` of the Secret with the broker's tls.crt and tls.key; required unless it listens on loopback")
	set.StringVar(&o.ID, "broker-id", "",
		"`TEXT` that sets the service and plan IDs apart from another broker's; never change it")
	set.DurationVar(&o.Timeout, "broker-timeout", defaultTimeout,
		"how long a claim may take to become ready before the broker reports failure")
	for _, name := range []string{"address", "namespace", "secret", "tls-secret", "id", "timeout"} {
		_ = cmd.RegisterFlagCompletionFunc("broker-"+name, cobra.NoFileCompletions) // The flags were just added.
	}
}

// Enabled reports whether there is to be a listener.
func (o Options) Enabled() bool { return o.Address != "" && o.Address != off }

// Validate says which flag is wrong, if any.
func (o Options) Validate() error {
	if !o.Enabled() {
		if o.Namespace != "" || o.TLSSecret != "" {
			return errors.New("the broker is off: give --broker-address too, or leave out the other --broker flags")
		}
		return nil
	}
	host, port, err := net.SplitHostPort(o.Address)
	if _, portErr := strconv.ParseUint(port, 10, 16); err != nil || portErr != nil {
		return errors.Errorf("--broker-address %q is not HOST:PORT, such as 127.0.0.1:8443", o.Address)
	}
	// A name is not enough, as it could resolve to any address.
	if ip, _ := netip.ParseAddr(host); o.TLSSecret == "" && !ip.IsLoopback() {
		return errors.Errorf("--broker-address %q is not a loopback address, "+
			"so credentials could cross a network in the clear: give --broker-tls-secret, or listen on 127.0.0.1", o.Address)
	}
	if o.Namespace == "" {
		return errors.New("--broker-namespace is missing: say in which namespace the broker creates its claims")
	}
	if len(validation.IsDNS1123Label(o.Namespace)) > 0 {
		return errors.Errorf("--broker-namespace %q is not a valid namespace: use lower-case letters, digits and hyphens",
			o.Namespace)
	}
	if o.Timeout < time.Second {
		return errors.Errorf("--broker-timeout %s is too short: give at least 1s", o.Timeout)
	}
	if !validKey(keyOf(o.Secret)) {
		return errors.New("--broker-secret is not the NAMESPACE/NAME of a Secret")
	}
	if o.TLSSecret != "" && !validKey(keyOf(o.TLSSecret)) {
		return errors.New("--broker-tls-secret is not the NAMESPACE/NAME of a Secret")
	}
	return nil
}

func keyOf(text string) types.NamespacedName {
	namespace, name, _ := strings.Cut(text, "/")
	return types.NamespacedName{Namespace: namespace, Name: name}
}

func validKey(key types.NamespacedName) bool {
	return len(validation.IsDNS1123Label(key.Namespace))+len(validation.IsDNS1123Subdomain(key.Name)) == 0
}

func (o Options) listen() (net.Listener, error) {
	if host, port, _ := net.SplitHostPort(o.Address); port == "0" && o.PreferredPort > 0 {
		if l, err := net.Listen("tcp", net.JoinHostPort(host, strconv.Itoa(o.PreferredPort))); err == nil {
			return l, nil
		}
	}
	l, err := net.Listen("tcp", o.Address)
	return l, errors.Wrap(err, "cannot open --broker-address")
}
