package osb

import (
	"strings"
	"testing"
)

func TestOperationOf(t *testing.T) {
	const instance = " /v2/service_instances/last_operation"
	const binding = instance + "/service_bindings/a%2Fb"
	for request, want := range map[string]string{
		"GET /v2/catalog": "catalog", "PUT" + instance: "provision", "PATCH" + instance: "update",
		"DELETE" + instance: "deprovision",
		"PUT" + binding:     "bind", "DELETE" + binding: "unbind", "GET" + instance: "fetch", "GET" + binding: "fetch",
		"GET" + instance + "/last_operation": "poll", "GET" + binding + "/last_operation": "poll",
		"POST /v2/catalog": "unknown", "GET /": "unknown", "GET" + binding + "/more": "unknown",
	} {
		method, path, _ := strings.Cut(request, " ")
		if got := OperationOf(method, path); got != want {
			t.Errorf("%s is %q, want %q", request, got, want)
		}
	}
}
