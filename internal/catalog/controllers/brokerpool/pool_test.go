package brokerpool

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/pkg/errors"

	"github.com/tenon-dev/tenon/apis/catalog/v1alpha1"
)

// Get only prepares a client, so no address here is ever looked up or called.
func TestPlainHTTPIsOnlyForLoopbackAndClusterServices(t *testing.T) {
	want := map[string]bool{
		"https://broker.example.org":                   true,
		"http://localhost:8080":                        true,
		"http://127.0.0.1:8080/osb":                    true,
		"http://[::1]:8080":                            true,
		"http://broker.platform.svc":                   true,
		"http://Broker.platform.svc.cluster.local.:80": true,
		"http://broker.example.org":                    false,
		"http://broker.example":                        false,
		"http://192.0.2.1":                             false,
		"http://broker.platform.svc.example.org":       false,
		"http://127.0.0.1.example.org":                 false,
		"http://localhost.example.org":                 false,
	}
	got := map[string]bool{}
	for url := range want {
		_, err := New().Get(nil, &v1alpha1.Broker{Spec: v1alpha1.BrokerSpec{URL: url}})
		got[url] = err == nil
		if err != nil && (!errors.As(err, &SettingError{}) || !strings.Contains(err.Error(), "spec.url")) {
			t.Errorf("%s: the error is not about spec.url: %v", url, err)
		}
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("accepted (-want +got):\n%s", diff)
	}
}
