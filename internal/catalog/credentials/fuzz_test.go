package credentials

import (
	"encoding/json"
	"testing"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/tenon-dev/tenon/internal/catalog/osb"
)

// FuzzAddress checks that an address read from a binding fits a Service.
func FuzzAddress(f *testing.F) {
	for _, body := range []string{
		`{"endpoints": [{"host": "192.0.2.1", "ports": ["80", "9000-9999"], "protocol": "all"}, {"host": "2001:db8::1", "ports": ["80"]}]}`,
		`{"credentials": {"jdbcUrl": "jdbc:postgresql://a:b@DB.example.org./c"}}`,
		`{"credentials": {"host": "[::ffff:192.0.2.1]:65536", "port": 5432}}`,
	} {
		f.Add([]byte(body))
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		var binding osb.Binding
		if json.Unmarshal(body, &binding) != nil {
			return
		}
		a, ok := AddressOf(binding)
		if !ok {
			return
		}
		if named := len(validation.IsDNS1123Subdomain(a.Name)) == 0; named == (len(a.IPs) > 0) || len(a.Ports) > maxPorts {
			t.Errorf("the address is %+v", a)
		}
		for _, ip := range a.IPs {
			if ip.IsLoopback() || ip.IsLinkLocalUnicast() || ip.IsUnspecified() || ip.Is4() != a.IPs[0].Is4() {
				t.Errorf("%s is among %v", ip, a.IPs)
			}
		}
		names := map[string]bool{}
		for _, port := range a.Ports {
			if names[port.Name()] ||
				len(validation.IsValidPortNum(int(port.Number)))+len(validation.IsValidPortName(port.Name())) > 0 {
				t.Errorf("%+v is among %+v", port, a.Ports)
			}
			names[port.Name()] = true
		}
	})
}
