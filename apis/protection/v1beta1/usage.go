package v1beta1

import (
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// A Usage keeps an object in its namespace from being deleted, while another
// object needs it or for a stated reason.
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:scope=Namespaced,categories=crossplane
// +kubebuilder:printcolumn:name="DETAILS",type=string,JSONPath=".metadata.annotations.crossplane\\.io/usage-details"
// +kubebuilder:printcolumn:name="READY",type=string,JSONPath=".status.conditions[?(@.type=='Ready')].status"
// +kubebuilder:printcolumn:name="AGE",type=date,JSONPath=".metadata.creationTimestamp"
type Usage struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec UsageSpec `json:"spec"`
	// +optional
	Status UsageStatus `json:"status,omitzero"`
}

// UsageList is a list of Usages.
// +kubebuilder:object:root=true
type UsageList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []Usage `json:"items"`
}

// A ClusterUsage keeps a cluster-scoped object from being deleted, while another
// object needs it or for a stated reason.
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:scope=Cluster,categories=crossplane
// +kubebuilder:printcolumn:name="DETAILS",type=string,JSONPath=".metadata.annotations.crossplane\\.io/usage-details"
// +kubebuilder:printcolumn:name="READY",type=string,JSONPath=".status.conditions[?(@.type=='Ready')].status"
// +kubebuilder:printcolumn:name="AGE",type=date,JSONPath=".metadata.creationTimestamp"
type ClusterUsage struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec ClusterUsageSpec `json:"spec"`
	// +optional
	Status UsageStatus `json:"status,omitzero"`
}

// ClusterUsageList is a list of ClusterUsages.
// +kubebuilder:object:root=true
type ClusterUsageList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []ClusterUsage `json:"items"`
}

// UsageSpec says what is protected, and why.
// +kubebuilder:validation:XValidation:rule="has(self.by) || has(self.reason)",message="either \"spec.by\" or \"spec.reason\" must be specified."
// +kubebuilder:validation:XValidation:rule="has(self.by) || !(self.of.?resourceRef.?__namespace__.hasValue() || self.of.?resourceSelector.?__namespace__.hasValue())",message="a namespace in spec.of needs spec.by"
type UsageSpec struct {
	// Of is the object to protect.
	Of NamespacedResource `json:"of"`

	Terms `json:",inline"`
}

// ClusterUsageSpec says what is protected, and why.
// +kubebuilder:validation:XValidation:rule="has(self.by) || has(self.reason)",message="either \"spec.by\" or \"spec.reason\" must be specified."
type ClusterUsageSpec struct {
	// Of is the object to protect.
	Of Resource `json:"of"`

	Terms `json:",inline"`
}

// Terms say how long a protection lasts, and what follows it.
type Terms struct {
	// By is the object that needs the protected one. It owns the Usage, so the
	// protection ends when it is deleted.
	By *Resource `json:"by,omitempty"`

	// Reason is shown to whoever tries to delete the protected object.
	Reason *string `json:"reason,omitempty"`

	// ReplayDeletion deletes the protected object as soon as it is released, if
	// its controlling owner is gone, is being deleted or no longer wants it.
	ReplayDeletion *bool `json:"replayDeletion,omitempty"`
}

// UsageStatus says whether the protection is in force.
type UsageStatus struct {
	xpv2.ConditionedStatus `json:",inline"`
}
