package osb

import (
	"net/http"
	"strings"
)

// OperationOf names a request by its method and its escaped path from /v2 on,
// with one of a fixed set of words.
func OperationOf(method, path string) string {
	parts := strings.Split(path, "/")
	// Every other segment is an ID.
	for i := 3; i < len(parts); i += 2 {
		parts[i] = "*"
	}
	const instance, binding = " /v2/service_instances/*", " /v2/service_instances/*/service_bindings/*"
	switch method + " " + strings.Join(parts, "/") {
	case http.MethodGet + " /v2/catalog":
		return "catalog"
	case http.MethodPut + instance:
		return "provision"
	case http.MethodPatch + instance:
		return "update"
	case http.MethodDelete + instance:
		return "deprovision"
	case http.MethodPut + binding:
		return "bind"
	case http.MethodDelete + binding:
		return "unbind"
	case http.MethodGet + instance, http.MethodGet + binding:
		return "fetch"
	case http.MethodGet + instance + "/last_operation", http.MethodGet + binding + "/last_operation":
		return "poll"
	}
	return "unknown"
}
