package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// A Broker is an Open Service Broker whose services can be ordered.
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:scope=Cluster,categories=catalog
// +kubebuilder:printcolumn:name="URL",type=string,JSONPath=".spec.url"
// +kubebuilder:printcolumn:name="READY",type=string,JSONPath=".status.conditions[?(@.type=='Ready')].status"
// +kubebuilder:printcolumn:name="REASON",type=string,JSONPath=".status.conditions[?(@.type=='Ready')].reason"
// +kubebuilder:printcolumn:name="CLASSES",type=integer,JSONPath=".status.classes"
// +kubebuilder:printcolumn:name="API",type=string,JSONPath=".status.apiVersion",priority=1
// +kubebuilder:printcolumn:name="AGE",type=date,JSONPath=".metadata.creationTimestamp"
type Broker struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec BrokerSpec `json:"spec"`
	// +optional
	Status BrokerStatus `json:"status,omitzero"`
}

// BrokerList is a list of Brokers.
// +kubebuilder:object:root=true
type BrokerList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []Broker `json:"items"`
}

// BrokerSpec says how to reach a broker, and what to offer of its catalog.
type BrokerSpec struct {
	// URL is the broker's address, without /v2. It must be https, unless its host
	// is loopback or a Service of the cluster, as NAME.NAMESPACE.svc.
	// +kubebuilder:validation:MaxLength=2048
	// +kubebuilder:validation:XValidation:rule="self.matches('^https?://[^/?#@ ]+(/[^?# ]*)?$')",message="must be an http or https URL with no user, query or fragment; credentials go in spec.authInfo"
	URL string `json:"url"`

	// AuthInfo names the credentials to send.
	AuthInfo *AuthInfo `json:"authInfo,omitempty"`

	// CABundle holds PEM certificates of the authorities to trust, in place of the system's.
	CABundle []byte `json:"caBundle,omitempty"`

	// RelistDuration is the time between fetches of the catalog. The default
	// is 24h.
	// +kubebuilder:validation:XValidation:rule="duration(self) >= duration('1s')",message="must be a duration of at least 1s, such as 15m"
	RelistDuration *metav1.Duration `json:"relistDuration,omitempty"`

	// RelistRequests is a counter that you change to have the catalog fetched at once.
	RelistRequests int64 `json:"relistRequests,omitempty"`

	// CatalogRestrictions hide services and plans. An entry is offered only if it matches every selector, such as
	// "spec.externalName in (a, b)".
	CatalogRestrictions *CatalogRestrictions `json:"catalogRestrictions,omitempty"`

	// APIVersion fixes the version of the protocol. The default is the newest
	// that the broker accepts.
	// +kubebuilder:validation:Enum="2.13";"2.14";"2.15";"2.16";"2.17"
	APIVersion string `json:"apiVersion,omitempty"`

	// Timeout is how long one request to the broker may take. The default is 60s.
	// +kubebuilder:validation:XValidation:rule="duration(self) >= duration('100ms') && duration(self) <= duration('90s')",message="must be a duration from 100ms to 90s"
	Timeout *metav1.Duration `json:"timeout,omitempty"`

	// Adoptions let Instances and Bindings take over what already exists at
	// the broker. An entry must stay for as long as its object does.
	// +listType=map
	// +listMapKey=externalID
	Adoptions []Adoption `json:"adoptions,omitempty"`
}

// AuthInfo is one way to authenticate.
// +kubebuilder:validation:XValidation:rule="has(self.basic) != has(self.bearer)",message="set exactly one of basic and bearer"
type AuthInfo struct {
	// Basic names a Secret with the keys username and password.
	Basic *AuthSecret `json:"basic,omitempty"`
	// Bearer names a Secret with the key token.
	Bearer *AuthSecret `json:"bearer,omitempty"`
}

// An AuthSecret holds a broker's credentials.
type AuthSecret struct {
	SecretRef SecretReference `json:"secretRef"`
}

// A SecretReference names a Secret in any namespace.
type SecretReference struct {
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`
	Namespace string `json:"namespace"`

	LocalReference `json:",inline"`
}

// CatalogRestrictions are selectors, such as "spec.externalName in (a, b)". An
// entry is offered if it meets all of them.
type CatalogRestrictions struct {
	// ServiceClass holds selectors of services, on the fields name, spec.externalName and spec.externalID.
	ServiceClass []string `json:"serviceClass,omitempty"`
	// ServicePlan holds selectors of plans, on the same fields and on spec.free, spec.serviceClass.name and
	// spec.serviceClass.externalName.
	ServicePlan []string `json:"servicePlan,omitempty"`
}

// An Adoption gives an ID at the broker to one Instance or Binding.
type Adoption struct {
	// ExternalID is the ID at the broker. The Instance or Binding gives the same ID in spec.externalID.
	ExternalID string `json:"externalID"`
	// Namespace of the Instance or Binding that may adopt it.
	Namespace string `json:"namespace"`
	// Name of the Instance or Binding that may adopt it.
	Name string `json:"name"`
}

// BrokerStatus says when the catalog was fetched, and what it held.
type BrokerStatus struct {
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`

	// APIVersion is the version of the protocol that the broker accepted.
	APIVersion string `json:"apiVersion,omitempty"`
	// LastCatalogRetrievalTime is when the catalog was last fetched and stored.
	LastCatalogRetrievalTime *metav1.Time `json:"lastCatalogRetrievalTime,omitempty"`
	// Classes counts the ServiceClasses on offer.
	Classes int32 `json:"classes,omitempty"`
	// Plans counts the ServicePlans on offer.
	Plans int32 `json:"plans,omitempty"`
}
