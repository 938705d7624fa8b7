package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// A ServiceClass is a service in a Broker's catalog. Tenon writes it.
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:scope=Cluster,categories=catalog
// +kubebuilder:printcolumn:name="EXTERNAL-NAME",type=string,JSONPath=".spec.externalName"
// +kubebuilder:printcolumn:name="BROKER",type=string,JSONPath=".spec.brokerName"
// +kubebuilder:printcolumn:name="REMOVED",type=boolean,JSONPath=".status.removedFromBrokerCatalog"
// +kubebuilder:printcolumn:name="DESCRIPTION",type=string,JSONPath=".spec.description",priority=1
// +kubebuilder:printcolumn:name="AGE",type=date,JSONPath=".metadata.creationTimestamp"
type ServiceClass struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec ServiceClassSpec `json:"spec"`
	// +optional
	Status EntryStatus `json:"status,omitzero"`
}

// ServiceClassList is a list of ServiceClasses.
// +kubebuilder:object:root=true
type ServiceClassList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []ServiceClass `json:"items"`
}

// A ServicePlan is a plan of a ServiceClass. Tenon writes it.
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:scope=Cluster,categories=catalog
// +kubebuilder:printcolumn:name="EXTERNAL-NAME",type=string,JSONPath=".spec.externalName"
// +kubebuilder:printcolumn:name="CLASS",type=string,JSONPath=".spec.serviceClassName"
// +kubebuilder:printcolumn:name="BROKER",type=string,JSONPath=".spec.brokerName"
// +kubebuilder:printcolumn:name="FREE",type=boolean,JSONPath=".spec.free"
// +kubebuilder:printcolumn:name="REMOVED",type=boolean,JSONPath=".status.removedFromBrokerCatalog"
// +kubebuilder:printcolumn:name="DESCRIPTION",type=string,JSONPath=".spec.description",priority=1
// +kubebuilder:printcolumn:name="AGE",type=date,JSONPath=".metadata.creationTimestamp"
type ServicePlan struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec ServicePlanSpec `json:"spec"`
	// +optional
	Status EntryStatus `json:"status,omitzero"`
}

// ServicePlanList is a list of ServicePlans.
// +kubebuilder:object:root=true
type ServicePlanList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []ServicePlan `json:"items"`
}

// An Entry is what classes and plans have in common.
type Entry struct {
	// BrokerName names the Broker that offers this service or plan.
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="brokerName cannot be changed"
	BrokerName string `json:"brokerName"`
	// ExternalID is the ID in the broker's catalog. It never changes.
	// +kubebuilder:validation:MaxLength=1024
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="externalID cannot be changed"
	ExternalID string `json:"externalID"`
	// ExternalName is the name in the broker's catalog. Instances order by this name.
	ExternalName string `json:"externalName"`
	Description  string `json:"description,omitempty"`
	// ExternalMetadata is the free-form metadata from the broker's catalog.
	ExternalMetadata *runtime.RawExtension `json:"externalMetadata,omitempty"`

	// Bindable says whether Instances can be bound. The plan's value decides, and it defaults to the class's.
	// +optional
	Bindable bool `json:"bindable"`
	// PlanUpdatable says whether Instances can change plan. The plan's value decides, and it defaults to the class's.
	// +optional
	PlanUpdatable bool `json:"planUpdatable"`
}

// ServiceClassSpec is a service as its broker describes it.
type ServiceClassSpec struct {
	Entry `json:",inline"`

	Tags []string `json:"tags,omitempty"`
	// Requires lists the permissions that the service's bindings need.
	Requires []string `json:"requires,omitempty"`
	// InstancesRetrievable says that the broker can be asked about an instance.
	InstancesRetrievable bool `json:"instancesRetrievable,omitempty"`
	// BindingsRetrievable says that the credentials of an existing binding can be fetched again.
	BindingsRetrievable bool `json:"bindingsRetrievable,omitempty"`
	// AllowContextUpdates says that the broker wants to hear when an instance
	// moves to another cluster, namespace or name.
	AllowContextUpdates bool `json:"allowContextUpdates,omitempty"`
}

// ServicePlanSpec is a plan as its broker describes it.
type ServicePlanSpec struct {
	Entry `json:",inline"`

	// ServiceClassRef names the ServiceClass object.
	ServiceClassRef LocalReference `json:"serviceClassRef"`
	// ServiceClassName is that class's external name.
	ServiceClassName string `json:"serviceClassName,omitempty"`
	// Free says that the plan costs nothing.
	// +optional
	Free bool `json:"free"`
	// BindingRotatable says that a new binding can take over from an old one.
	BindingRotatable bool `json:"bindingRotatable,omitempty"`
	// MaximumPollingDuration is how many seconds an operation may take.
	MaximumPollingDuration int64 `json:"maximumPollingDuration,omitempty"`
	// MaintenanceInfo is the version that new Instances get.
	MaintenanceInfo *MaintenanceInfo `json:"maintenanceInfo,omitempty"`

	// InstanceCreateParameterSchema is the JSON Schema for a provision.
	InstanceCreateParameterSchema *runtime.RawExtension `json:"instanceCreateParameterSchema,omitempty"`
	// InstanceUpdateParameterSchema is the JSON Schema for an update.
	InstanceUpdateParameterSchema *runtime.RawExtension `json:"instanceUpdateParameterSchema,omitempty"`
	// BindingCreateParameterSchema is the JSON Schema for a bind.
	BindingCreateParameterSchema *runtime.RawExtension `json:"bindingCreateParameterSchema,omitempty"`
}

// MaintenanceInfo is a version of the software behind a plan.
type MaintenanceInfo struct {
	Version     string `json:"version"`
	Description string `json:"description,omitempty"`
}

// EntryStatus says whether a class or plan can still be ordered.
type EntryStatus struct {
	// RemovedFromBrokerCatalog marks an entry that is kept only because
	// Instances use it.
	RemovedFromBrokerCatalog bool `json:"removedFromBrokerCatalog,omitempty"`
}
