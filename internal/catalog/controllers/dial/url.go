package dial

import (
	"net/netip"
	"net/url"
	"regexp"
	"strings"

	"github.com/pkg/errors"
)

// serviceHost matches the names that only the cluster's DNS answers. A shorter name,
// or another domain after svc, could be that of any host.
var serviceHost = regexp.MustCompile(`^([a-z0-9-]+\.){2,3}svc(\.cluster\.local\.?)?$`)

// checkURL says why a Broker's URL would expose what is sent to it. That is its own
// credentials, and tenants' parameters and credentials, so spec.authInfo does not matter.
func checkURL(address string) error {
	u, err := url.Parse(address)
	if err != nil {
		return errors.New("spec.url is not a URL: write it as https://HOST/PATH")
	}
	host := strings.ToLower(u.Hostname())
	ip, _ := netip.ParseAddr(host) // A name gives the zero address, which is not loopback.
	if u.Scheme == "https" || host == "localhost" || ip.IsLoopback() || serviceHost.MatchString(host) {
		return nil
	}
	return errors.Errorf("spec.url would send credentials to %s in the clear: "+
		"use https or, for a Service in this cluster, http://NAME.NAMESPACE.svc", host)
}
