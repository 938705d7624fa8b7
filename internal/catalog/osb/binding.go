package osb

// BindRequest is the body of a PUT of a binding.
type BindRequest struct {
	ServiceID    string         `json:"service_id"`
	PlanID       string         `json:"plan_id"`
	Context      *Context       `json:"context,omitempty"`
	AppGUID      string         `json:"app_guid,omitempty"`
	BindResource *BindResource  `json:"bind_resource,omitempty"`
	Parameters   map[string]any `json:"parameters,omitempty"`
	// PredecessorBindingID makes the request a rotation.
	PredecessorBindingID string `json:"predecessor_binding_id,omitempty"`
}

// BindResource is what a binding is for.
type BindResource struct {
	AppGUID string `json:"app_guid,omitempty"`
	Route   string `json:"route,omitempty"`
}

// Binding is the answer to a bind that is complete, or to a GET of a binding.
type Binding struct {
	Credentials     map[string]any   `json:"credentials,omitzero"`
	Endpoints       []Endpoint       `json:"endpoints,omitempty"`
	Metadata        *BindingMetadata `json:"metadata,omitempty"`
	SyslogDrainURL  string           `json:"syslog_drain_url,omitempty"`
	RouteServiceURL string           `json:"route_service_url,omitempty"`
	VolumeMounts    []map[string]any `json:"volume_mounts,omitempty"`
	// Parameters come only in the answer to a GET.
	Parameters map[string]any `json:"parameters,omitempty"`
}

// BindingMetadata says how long a binding lasts, in RFC 3339 times.
type BindingMetadata struct {
	ExpiresAt   string `json:"expires_at,omitempty"`
	RenewBefore string `json:"renew_before,omitempty"`
}

// The protocols of an Endpoint, other than the default, TCP.
const (
	ProtocolUDP = "udp"
	ProtocolAll = "all"
)

// An Endpoint is an address of an instance.
type Endpoint struct {
	// Host is a name or an IP address.
	Host string `json:"host"`
	// Ports are such as "443" and "9000-9010".
	Ports []string `json:"ports"`
	// Protocol is TCP when absent.
	Protocol string `json:"protocol,omitempty"`
}
