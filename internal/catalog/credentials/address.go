package credentials

import (
	"cmp"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/tenon-dev/tenon/internal/catalog/osb"
)

// maxPorts is as many as an EndpointSlice takes.
const maxPorts = 100

// wellKnown holds the ports that a URI of each scheme may leave out.
var wellKnown = map[string]string{
	"http": "80", "https": "443", "postgres": "5432", "postgresql": "5432", "mysql": "3306",
	"redis": "6379", "rediss": "6379", "mongodb": "27017", "amqp": "5672", "amqps": "5671",
}

// An Address is where a Service points: at a DNS name, or at IP addresses of
// one family.
type Address struct {
	Name  string
	IPs   []netip.Addr
	Ports []Port
}

// A Port is one port of an Address.
type Port struct {
	Number   int64
	Protocol corev1.Protocol
}

// Name returns the port's name in a Service.
func (p Port) Name() string {
	return fmt.Sprintf("%s-%d", strings.ToLower(string(p.Protocol)), p.Number)
}

// AddressOf returns the first address that a Service can point at: among the
// endpoints, else the credentials' host and port, else their URI.
func AddressOf(b osb.Binding) (Address, bool) {
	for _, endpoints := range [][]osb.Endpoint{b.Endpoints, guess(b.Credentials)} {
		for _, e := range endpoints {
			if a, ok := addressOf(e.Host, endpoints); ok {
				return a, true
			}
		}
	}
	return Address{}, false
}

func addressOf(host string, endpoints []osb.Endpoint) (Address, bool) {
	a := Address{Ports: portsOf(host, endpoints)}
	first, err := netip.ParseAddr(host)
	if err != nil {
		a.Name = strings.ToLower(strings.TrimSuffix(host, "."))
		return a, len(validation.IsDNS1123Subdomain(a.Name)) == 0
	}
	// Other addresses with the same ports are taken for replicas.
	for _, e := range endpoints[:min(len(endpoints), maxPorts)] {
		ip, err := netip.ParseAddr(e.Host)
		if ip = ip.Unmap(); err == nil && routable(ip) && ip.Is4() == first.Unmap().Is4() && !slices.Contains(a.IPs, ip) &&
			slices.Equal(portsOf(e.Host, endpoints), a.Ports) {
			a.IPs = append(a.IPs, ip)
		}
	}
	return a, len(a.IPs) > 0
}

// routable leaves out what an EndpointSlice may not hold, such as loopback.
func routable(ip netip.Addr) bool { return ip.IsGlobalUnicast() && ip.Zone() == "" }

func portsOf(host string, endpoints []osb.Endpoint) []Port {
	var ports []Port
	for _, e := range endpoints {
		if e.Host != host {
			continue
		}
		for _, span := range e.Ports {
			from, to, _ := strings.Cut(span, "-")
			// Text that is not a port number parses as zero or out of range, and is skipped.
			first, _ := strconv.ParseInt(from, 10, 32)
			last, _ := strconv.ParseInt(cmp.Or(to, from), 10, 32)
			for n := first; n > 0 && n <= min(last, 65535, first+maxPorts) && len(ports) < maxPorts; n++ {
				for _, protocol := range protocols(e.Protocol) {
					if port := (Port{n, protocol}); !slices.Contains(ports, port) {
						ports = append(ports, port)
					}
				}
			}
		}
	}
	return ports[:min(len(ports), maxPorts)]
}

func protocols(name string) []corev1.Protocol {
	switch strings.ToLower(name) {
	case osb.ProtocolUDP:
		return []corev1.Protocol{corev1.ProtocolUDP}
	case osb.ProtocolAll:
		return []corev1.Protocol{corev1.ProtocolTCP, corev1.ProtocolUDP}
	}
	return []corev1.Protocol{corev1.ProtocolTCP}
}

// guess reads endpoints from the keys that brokers commonly use.
func guess(credentials map[string]any) []osb.Endpoint {
	text := func(keys ...string) string {
		for _, key := range keys {
			if value := credentials[key]; value != nil && value != "" {
				return fmt.Sprint(value)
			}
		}
		return ""
	}
	uri, err := url.Parse(strings.TrimPrefix(text("uri", "url", "jdbcUrl"), "jdbc:"))
	if err != nil {
		uri = &url.URL{}
	}
	uriPort := cmp.Or(uri.Port(), wellKnown[uri.Scheme])
	host, port := text("host", "hostname", "endpoint"), text("port")
	if h, p, err := net.SplitHostPort(host); err == nil && !strings.Contains(host, "/") {
		host, port = h, cmp.Or(port, p)
	}
	named := osb.Endpoint{Host: host, Ports: []string{cmp.Or(port, uriPort)}}
	if host == uri.Hostname() {
		return []osb.Endpoint{named}
	}
	return []osb.Endpoint{named, {Host: uri.Hostname(), Ports: []string{cmp.Or(uri.Port(), port, uriPort)}}}
}
