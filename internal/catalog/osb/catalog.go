package osb

// Catalog is the answer to GET /v2/catalog.
type Catalog struct {
	Services []Service `json:"services"`
}

// A Service is one offering in a catalog.
type Service struct {
	ID                   string         `json:"id"`
	Name                 string         `json:"name"`
	Description          string         `json:"description"`
	Tags                 []string       `json:"tags,omitempty"`
	Requires             []string       `json:"requires,omitempty"`
	Bindable             bool           `json:"bindable"`
	InstancesRetrievable bool           `json:"instances_retrievable,omitempty"`
	BindingsRetrievable  bool           `json:"bindings_retrievable,omitempty"`
	AllowContextUpdates  bool           `json:"allow_context_updates,omitempty"`
	PlanUpdateable       bool           `json:"plan_updateable,omitempty"`
	Metadata             map[string]any `json:"metadata,omitempty"`
	Plans                []Plan         `json:"plans"`
}

// A Plan is one variant of a Service.
type Plan struct {
	ID          string         `json:"id"`
	Name        string         `json:"name"`
	Description string         `json:"description"`
	Metadata    map[string]any `json:"metadata,omitempty"`
	// Free is true when absent.
	Free *bool `json:"free,omitempty"`
	// Bindable and PlanUpdateable are the Service's when absent.
	Bindable         *bool   `json:"bindable,omitempty"`
	PlanUpdateable   *bool   `json:"plan_updateable,omitempty"`
	BindingRotatable bool    `json:"binding_rotatable,omitempty"`
	Schemas          Schemas `json:"schemas,omitzero"`
	// MaximumPollingDuration is in seconds.
	MaximumPollingDuration int64            `json:"maximum_polling_duration,omitempty"`
	MaintenanceInfo        *MaintenanceInfo `json:"maintenance_info,omitempty"`
}

// Schemas describe a plan's parameters.
type Schemas struct {
	ServiceInstance InstanceSchemas `json:"service_instance,omitzero"`
	ServiceBinding  BindingSchemas  `json:"service_binding,omitzero"`
}

// InstanceSchemas describe the parameters of a provision and of an update.
type InstanceSchemas struct {
	Create InputSchema `json:"create,omitzero"`
	Update InputSchema `json:"update,omitzero"`
}

// BindingSchemas describe the parameters of a bind.
type BindingSchemas struct {
	Create InputSchema `json:"create,omitzero"`
}

// An InputSchema holds a JSON Schema.
type InputSchema struct {
	Parameters map[string]any `json:"parameters,omitempty"`
}

// MaintenanceInfo is a version of the software behind a plan.
type MaintenanceInfo struct {
	Version     string `json:"version"`
	Description string `json:"description,omitempty"`
}
